#include "lib/pipeline/plan.h"

#include "lib/base/system.h"
#include "lib/format/remote.h"
#include "lib/pipeline/slab_plan.h"

#include <stdlib.h>

#define OPERATIONS_A_SECOND 2e10 // for each compute unit
#define GPU_ELEMENTS_A_SECOND 4e9
#define CPU_ELEMENTS_A_SECOND 5e8
#define COST_OF_MOVING 10 // Reading or writing an element takes as long as so many operations.
#define LEAST_SHARE 0.01  // A pass that costs less of what is left does not move the progress.

typedef struct Possession {
    struct Possession *next;
    void (*release)(void *state);
    max_align_t memory[];
} Possession;

void *plan_allocate_state(Plan *plan, int64_t size, void (*release)(void *state), Error *error) {
    Possession *possession = allocate(1, (int64_t)sizeof *possession + size, error);
    if (!possession) {
        return NULL;
    }
    possession->next = plan->possessions;
    possession->release = release;
    plan->possessions = possession;
    return possession->memory;
}

void *plan_allocate(Plan *plan, int64_t count, int64_t size, Error *error) {
    return plan_allocate_state(plan, count * size, NULL, error);
}

void plan_release(Plan *plan) {
    while (plan->file_count > 0) {
        reader_close(plan->files[--plan->file_count]);
    }
    while (plan->possessions) {
        Possession *possession = plan->possessions;
        plan->possessions = possession->next;
        if (possession->release) {
            possession->release(possession->memory);
        }
        free(possession);
    }
    plan->passes = NULL;
}

Pass *plan_add(Plan *plan, const Pass *pass, Error *error) {
    Pass **end = &plan->passes;
    while (*end) {
        end = &(*end)->next;
    }
    if (!(*end = plan_allocate(plan, 1, sizeof *pass, error))) {
        return NULL;
    }
    **end = *pass;
    return !pass->settle || pass->settle(pass->state, *end, error) ? *end : NULL;
}

bool plan_add_step(Plan *plan, PassStep step, void *state, Error *error) {
    return plan_add(plan, &(Pass){state, .conclude = step}, error);
}

bool plan_adopt_file(Plan *plan, Reader *file, Error *error) {
    if (!file) {
        return false;
    }
    if (plan->file_count == MOST_FILES_IN_A_PLAN) {
        reader_close(file);
        return FAIL(error, ERROR_TOO_LARGE, "A job can read at most %d arrays.",
                    MOST_FILES_IN_A_PLAN);
    }
    plan->files[plan->file_count++] = file;
    const ReaderInfo *info = reader_info(file);
    if (info->unwritten > 0) {
        PLAN_WARN(plan,
                  "%.3g %% of %.100s in %.200s was never written, and reads as its fill value. Was "
                  "the scan cut short?",
                  100 * info->unwritten, info->dataset, path_name(info->path.text));
    }
    if (info->caution[0]) {
        PLAN_WARN(plan, "%s", info->caution);
    }
    return true;
}

bool plan_open_dataset(Plan *plan, const Reader *beside, const char *dataset, const char *field,
                       Source *source, Error *error) {
    Reader *file = reader_open(plan->parser, reader_info(beside)->path.text, dataset, error);
    if (!plan_adopt_file(plan, file, error) || !reader_interpret(file, error)) {
        return BLAME(error, field);
    }
    if (plan->cut.frames > 0 && reader_info(file)->shape.ndim == 1) {
        reader_cut(file, plan->cut.frames);
    }
    *source = source_of_file(field, file);
    return true;
}

double *plan_read_numbers(Plan *plan, const Source *source, Error *error) {
    const Box *box = &source->selection.box;
    double *values = plan_allocate(plan, box_count(box), sizeof *values, error);
    if (!values || !reader_read(source->file, box, values, error)) {
        error_blame(error, source->field);
        return NULL;
    }
    dtype_widen(source->dtype, values, box_count(box));
    return values;
}

int pass_source_count(const Pass *pass) {
    int count = 0;
    while (count < MOST_SOURCES && pass->sources[count].field) {
        count++;
    }
    return count;
}

static double elements_moved(const Pass *pass) {
    double moved =
        pass->task.output_shape.ndim > 0 ? (double)shape_count(&pass->task.output_shape) : 0;
    for (int i = 0; i < pass_source_count(pass); i++) {
        moved += (double)box_count(&pass->sources[i].selection.box);
    }
    return moved;
}

double pass_cost(const Pass *pass) {
    return pass->is_skipped ? 0 : COST_OF_MOVING * elements_moved(pass) + pass->arithmetic;
}

bool passes_read(const Pass *pass, const Intermediate *intermediate) {
    for (; pass; pass = pass->next) {
        for (int i = 0; !pass->is_skipped && i < pass_source_count(pass); i++) {
            if (pass->sources[i].intermediate == intermediate) {
                return true;
            }
        }
    }
    return false;
}

void passes_skip_for_dry_run(Pass *pass) {
    if (pass) {
        passes_skip_for_dry_run(pass->next);
        pass->is_skipped = pass->product.field || (pass->intermediate && !pass->conclude &&
                                                   !passes_read(pass->next, pass->intermediate));
    }
}

double pass_share_of_progress(const Pass *pass) {
    const double own = pass_cost(pass);
    double left = 1 + own;
    for (const Pass *later = pass->next; later; later = later->next) {
        left += pass_cost(later);
    }
    return own < LEAST_SHARE * left ? 0 : own / left;
}

double plan_seconds(const Plan *plan) {
    const DeviceInfo *device = &plan->device->info;
    double seconds = 0;
    for (const Pass *pass = plan->passes; pass; pass = pass->next) {
        if (!pass->is_skipped) {
            seconds += elements_moved(pass) /
                           (device->is_gpu ? GPU_ELEMENTS_A_SECOND : CPU_ELEMENTS_A_SECOND) +
                       pass->arithmetic / OPERATIONS_A_SECOND / (double)device->compute_units;
        }
    }
    return seconds;
}

bool pass_check_memory(const Pass *pass, const Device *device, Error *error) {
    StreamInput inputs[MOST_SOURCES];
    const Stream stream = {&pass->task, pass_source_count(pass), inputs,
                           .room = device->budget.limit};
    for (int i = 0; i < stream.source_count; i++) {
        inputs[i] = (StreamInput){pass->sources[i].dtype, .selection = pass->sources[i].selection};
    }
    SlabPlan slabs;
    return !pass->task.compute || pass->is_skipped || slab_plan(device, &stream, &slabs, error);
}

static bool copy_slab(void *state, const Slab *slab, Error *error) {
    (void)state;
    return tensor_copy(&slab->output, &slab->inputs[0], NULL, error);
}

int axis_to_cut(const Shape *shape) {
    int axis = 0;
    for (int next = 1; next < shape->ndim && shape->dims[axis] < 32; next++) {
        axis = shape->dims[next] > shape->dims[axis] ? next : axis;
    }
    return axis;
}

Pass pass_copying(const Source *source) {
    const Shape shape = source_shape(source);
    return (Pass){.task = {.compute = copy_slab,
                           .input_axes = {axis_to_cut(&shape)},
                           .output_axis = axis_to_cut(&shape),
                           .output_dtype = source->dtype,
                           .output_shape = shape},
                  .sources = {*source}};
}

Product product_like(const Source *source) {
    return (Product){source->dtype, source_shape(source), "output",
                     .description = source_describe(source)};
}
