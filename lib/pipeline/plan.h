// What a job is going to do: a list of passes, whose reads, writes, memory and cost are known
// before any of them runs. An op makes the plan, and the server's engine runs it.
//
// Some facts, such as the centre or lambda, are found by earlier passes. A pass that depends on
// them has a `settle` function. It is called when the pass is added, with what is known by then,
// and again just before the pass runs. The second call may narrow the sources, but must not add
// others.
#pragma once

#include "lib/base/warnings.h"
#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/source.h"

#define MOST_FILES_IN_A_PLAN 32

// An array that goes to one of the job's outputs.
typedef struct {
    DType dtype;
    Shape shape;
    const char *field; // This parameter says where it goes.
    // What it says of a scan counts only if it has the product's shape.
    Description description;
    const double *range; // The values that 0 and the largest integer stand for, or NULL.
    // If this is set, the array is number `index` of a file that holds several.
    const OutputContents *contents;
    int index;
} Product;

typedef struct Pass Pass;
typedef struct Plan Plan;
typedef bool (*PassStep)(void *state, Pass *pass, Error *error);

// Work that is done part by part, such as the volumes of a time series. Each part has a plan of its
// own, which is made just before it runs and released after, so memory does not grow with the
// count.
typedef struct {
    int64_t count;
    // Adds passes to an empty plan. One has the part's product, which it makes in C order.
    // None may have `numbers`, or ask for a new plan.
    bool (*plan)(void *state, int64_t index, Plan *plan, Error *error);
} Parts;

struct Pass {
    void *state;
    PassStep settle; // See above. This may be NULL.
    // The work, slab by slab. A pass without `compute` only has its `numbers` and its `conclude`.
    SlabTask task;
    // A pass may have these in place of `compute`. Its sources then hold all that the parts read,
    // and its output is their products along a new first axis. Without an output they are dry runs.
    Parts parts;
    // This is called after the last slab, and may be NULL. It may set `repeats`, to have the pass
    // settled and run again, and what it wrote discarded.
    PassStep conclude;
    bool repeats, is_skipped;
    // `conclude` may also set this, if what it has put in the plan's `findings` calls for other
    // passes. The op then plans anew. No output may have been begun.
    bool replans;

    // A pass reads the sources that have a field, and writes to at most one of the next four
    // members.
    Source sources[MOST_SOURCES];
    Product product; // if that has a field
    Intermediate *intermediate;
    float *host;     // The task's output goes here, in C order.
    double *numbers; // The elements of the first source go here, without a task.

    double arithmetic; // About how many operations the pass does, beyond moving its elements.
    Monitor monitor;   // The engine sets this, and the next two for a part's output; see Sink.
    int64_t part, part_count;
    Pass *next;
};

// For a scan that is not complete. Its lists of angles and the like may be longer than its frames.
typedef struct {
    int64_t frames;        // that are taken; 0 for a complete scan
    int64_t planned_views; // or 0
} ScanCut;

// Begin with the first two members set, and the others zeroed.
struct Plan {
    Device *device;
    Parser *parser; // It outlasts the plan.
    ScanCut cut;
    Pass *passes;
    // These two last from one plan to the next. The owner clears the warnings, and free()s the
    // findings.
    Warnings warnings;
    struct Findings *findings;
    int file_count;
    Reader *files[MOST_FILES_IN_A_PLAN];
    struct Possession *possessions;
};

// Appends a copy of the pass, and returns that.
Pass *plan_add(Plan *plan, const Pass *pass, Error *error);
// Appends a pass that only calls a function.
bool plan_add_step(Plan *plan, PassStep step, void *state, Error *error);
// Frees all that the plan owns, but not its warnings and findings.
void plan_release(Plan *plan);

#define PLAN_WARN(plan, ...) warnings_add(&(plan)->warnings, __VA_ARGS__)
// Zeroed memory that the plan owns.
void *plan_allocate(Plan *plan, int64_t count, int64_t size, Error *error);
// The same, and `release` is called on it before it is freed.
void *plan_allocate_state(Plan *plan, int64_t size, void (*release)(void *state), Error *error);
// Takes over an open file, or passes on the failure of a NULL. Warns of what the file lacks.
bool plan_adopt_file(Plan *plan, Reader *file, Error *error);
// Opens another dataset in the file that `beside` is from.
bool plan_open_dataset(Plan *plan, const Reader *beside, const char *dataset, const char *field,
                       Source *source, Error *error);
// Reads all of a short source that is a file, such as a list of angles. The plan owns the result.
double *plan_read_numbers(Plan *plan, const Source *source, Error *error);

int pass_source_count(const Pass *pass);
// The operations that a pass costs, roughly.
double pass_cost(const Pass *pass);
// The share of the progress that the pass takes, of what is left for it and the later ones.
double pass_share_of_progress(const Pass *pass);
// Whether this pass or a later one reads the intermediate.
bool passes_read(const Pass *pass, const Intermediate *intermediate);
// A dry run leaves out the outputs, and the passes whose results only those would have read.
void passes_skip_for_dry_run(Pass *pass);
// The time that the plan would take with the device to itself, to within an order of magnitude.
double plan_seconds(const Plan *plan);
// Fails if the pass would not fit in the device's memory, even with all of that free.
bool pass_check_memory(const Pass *pass, const Device *device, Error *error);
// A pass that copies a source of one axis or more. The caller sets where the copy goes.
Pass pass_copying(const Source *source);
// The outermost axis, which reads and writes in the longest runs, if it can be cut finely enough.
int axis_to_cut(const Shape *shape);
// An `output` with the type, shape and description of the source.
Product product_like(const Source *source);
