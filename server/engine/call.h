// One run of an op: its parameters, its plan, what it has opened, and what it reports.
#pragma once

#include "lib/pipeline/plan.h"
#include "server/common/limits.h"
#include "server/params/params.h"
#include "server/store/promise.h"

#define MOST_NAMED_INPUTS 32
#define MOST_OUTPUTS 4

typedef struct Call Call;

typedef struct {
    const char *name;
    const char *summary;
    const char *gives; // the output and the members of the result
    ParamSet params;
    // Opens the inputs and adds the passes to the call's plan. It reads only small things itself.
    bool (*plan)(Call *call, Error *error);
    // Writes what is known by now into the call's `used` and `result`. It is called before each
    // output is opened, and after the last pass. This may be NULL.
    void (*report)(Call *call);
    const char *made_up_ending; // If this is set, an output that is left out is a file.
    // A job is live if it gives this parameter. It then goes at the pace of a scan, which it
    // reads or writes in place.
    const char *live_param;
    bool only_describes; // The op reads no elements, so its inputs may be of any size.
    bool reads_raw;      // The op takes the numbers in files as they are stored.
} Op;

// What all calls share.
typedef struct {
    const DataRoots *roots;
    const char *scratch_folder;
    const Limits *limits;
    bool sync_outputs;
    Budget *host;
    Store *store;
    Pipeline pipeline;
} Engine;

typedef struct {
    const char *field; // its parameter
    Promise *promise;  // This is NULL for a file.
    Array *array;
    Writer *file;
    bool is_in_place; // The op writes the file itself.
} Output;

struct Call {
    const Op *op;
    const cJSON *params;  // Checked, with their defaults, and never changed.
    const cJSON *request; // only what the user gave
    ShortText id;         // the job's
    int binding_count, output_count;
    Promise *bindings[MOST_NAMED_INPUTS]; // what the names in the sources meant at submission
    Output outputs[MOST_OUTPUTS];
    // The identities of the files that this job was putting in place when the daemon died. It may
    // replace those.
    const cJSON *own_files;

    // The rest lasts for one run.
    Engine engine;
    Plan plan;
    void *state;               // the op's own
    struct Followed *followed; // This is NULL unless the job follows a scan.
    // Takes over what a live job says of itself. NULL ends its live part.
    void (*announce)(void *monitor_context, cJSON *status);
    int scratch_files;
    bool is_in_part; // The passes that run are those of a part; see Parts.
    struct DecompressedCopy *copies;
    struct Heritage *heritage; // what the outputs inherit from the sources; the plan owns it
    Monitor monitor;           // for the work that is left
    Tally tally;
    // For the user. `used` is the parameters with the defaults that depend on the data.
    cJSON *used, *result;
};

#define CALL_WARN(call, ...) PLAN_WARN(&(call)->plan, __VA_ARGS__)

// Zeroed memory for the op's `state`, which the plan owns.
static inline void *call_new_state(Call *call, int64_t size, Error *error) {
    return call->state = plan_allocate(&call->plan, 1, size, error);
}

// The monitor for a stage that takes this share of the progress that is left.
static inline Monitor call_take_progress(Call *call, double share) {
    const Monitor stage = monitor_part(&call->monitor, 0, share);
    call->monitor = monitor_part(&call->monitor, share, 1);
    return stage;
}
