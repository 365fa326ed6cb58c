#include "lib/pipeline/slab_plan.h"

#include <inttypes.h>
#include <math.h>

#define SLACK (8 * KIB)    // for the rounding of small buffers
#define MOST_GRANULES 256  // keeps the kernels' grids within a GPU's limits
#define OVERLAPPED_SLABS 8 // hides all but an eighth of the reading and writing
#define ROWS_PER_HALO 16   // keeps the rows that are done twice to an eighth

static int64_t source_rows(const Stream *stream, int which) {
    return selection_shape(&stream->sources[which].selection).dims[stream->task->input_axes[which]];
}

static int64_t extent_of(const Stream *stream) {
    const SlabTask *task = stream->task;
    if (task->is_undivided || task->rows) {
        return task->is_undivided ? 1 : task->rows;
    }
    return stream->source_count > 0 ? source_rows(stream, 0)
                                    : task->output_shape.dims[task->output_axis];
}

static Range footprint_of(const Stream *stream, int which, Range rows) {
    const Footprint *footprint = &stream->task->footprints[which];
    if (stream->task->is_undivided) {
        return range_of(0, source_rows(stream, which));
    }
    if (footprint->span == 0) {
        return rows;
    }
    const double length = (double)(rows.count - 1) * footprint->step;
    const double first = footprint->first + (double)rows.start * footprint->step + fmin(length, 0);
    // The count does not depend on the start, so that buffers can be planned.
    const bool is_ragged =
        footprint->first != floor(footprint->first) || footprint->step != floor(footprint->step);
    return range_of((int64_t)floor(first),
                    (int64_t)ceil(fabs(length) + footprint->span) + is_ragged);
}

Range slab_input_rows(const Stream *stream, int which, Range rows) {
    const Range needed = footprint_of(stream, which, rows);
    const int64_t all = source_rows(stream, which);
    const int64_t first = clamp64(needed.start, 0, all - 1);
    return range_of(first, clamp64(needed.start + needed.count, first + 1, all) - first);
}

static int64_t source_bytes(const StreamInput *source) {
    return box_count(&source->selection.box) * dtype_size(source->dtype);
}

static int64_t output_bytes(const SlabTask *task) {
    return task->output_shape.ndim > 0
               ? shape_count(&task->output_shape) * dtype_size(task->output_dtype)
               : 0;
}

// Slabs much thinner than their halo solve nearly the same rows as their neighbours. Their seams
// would then agree even if all the slabs were wrong.
static int64_t least_rows(const SlabTask *task) {
    return task->whole == WHOLE_IF_IT_FITS ? max64(task->halo / 2, 1) : 1;
}

static SlabPlan plan_with(const Stream *stream, int64_t rows) {
    const int64_t extent = max64(extent_of(stream), 1);
    const Terms *terms = &stream->task->terms;
    rows = max64(terms->most_rows ? min64(rows, terms->most_rows) : rows, least_rows(stream->task));
    rows = rows + 2 * stream->task->halo < extent ? rows : extent;
    SlabPlan plan = {extent,
                     rows,
                     divide_up(extent, rows),
                     max64(terms->count, 1),
                     min64(rows + 2 * stream->task->halo, extent),
                     .output_bytes = stream->sink && stream->sink->buffer
                                         ? 0
                                         : output_bytes(stream->task) / extent * rows};
    for (int i = 0; i < stream->source_count; i++) {
        const StreamInput *source = &stream->sources[i];
        const int64_t all = max64(source_rows(stream, i), 1);
        const int64_t needed = min64(footprint_of(stream, i, range_of(0, plan.reach)).count, all);
        plan.input_bytes[i] =
            source->memory.buffer ? 0
            : terms->count ? terms->most_needed(terms->state, i, rows) * dtype_size(source->dtype)
                           : source_bytes(source) / all * needed;
        plan.streamed_bytes += plan.input_bytes[i];
    }
    return plan;
}

static int64_t scratch_bytes(const SlabTask *task, int64_t rows) {
    return task->scratch_bytes ? task->scratch_bytes(task->state, rows) : 0;
}

int64_t pipeline_bytes(const Stream *stream, int64_t rows) {
    const SlabPlan plan = plan_with(stream, rows);
    return min64(plan.count * plan.terms, 2) * plan.streamed_bytes +
           min64(plan.count, 2) * plan.output_bytes + scratch_bytes(stream->task, plan.reach) +
           SLACK;
}

// The rows to each side that a slab shares with its neighbours.
static int64_t overlap_of(const Stream *stream) {
    const Footprint *footprint = &stream->task->footprints[0];
    const double shared = footprint->span - fabs(footprint->step);
    return stream->task->halo + (int64_t)(fmax(shared, 0) / fmax(fabs(footprint->step), 1) / 2);
}

int64_t pipeline_rows_for_halo(const Stream *stream) {
    return ROWS_PER_HALO * overlap_of(stream);
}

// Enough to fill the device and to hide the cost of a launch; more would only delay the overlap.
static int64_t preferred_rows(const Device *device, const Stream *stream, int64_t granule) {
    const SlabPlan plan = plan_with(stream, 1);
    int64_t total = output_bytes(stream->task);
    for (int i = 0; i < stream->source_count; i++) {
        total += source_bytes(&stream->sources[i]);
    }
    const int64_t least = device->info.is_gpu ? 64 * MIB : 16 * MIB;
    int64_t bytes = device->info.is_gpu ? GIB : 32 * MIB;
    const bool streams = plan.streamed_bytes || plan.output_bytes;
    if (streams) {
        bytes = clamp64(total / OVERLAPPED_SLABS, least, bytes);
    }
    const SlabTask *task = stream->task;
    int64_t rows = max64(bytes / max64(total / plan.extent, 1), pipeline_rows_for_halo(stream));
    rows = task->whole == WHOLE_IF_IT_FITS || (task->whole == WHOLE_IF_IN_PLACE && !streams)
               ? round_up(plan.extent, granule)
               : min64(rows, plan.extent);
    rows = granule > 1 ? min64(rows, MOST_GRANULES * granule) : rows;
    return max64(rows / granule, 1) * granule;
}

static bool fits(const Device *device, const Stream *stream, const SlabPlan *plan) {
    int64_t largest = max64(plan->output_bytes,
                            plan->rows > 1 ? scratch_bytes(stream->task, plan->reach) / 2 : 0);
    for (int i = 0; i < stream->source_count; i++) {
        largest = max64(largest, plan->input_bytes[i]);
    }
    return pipeline_bytes(stream, plan->rows) <= stream->room &&
           largest <= device->info.largest_buffer;
}

// A wider halo may yet prove necessary, so this also names the memory that is certain to do.
static bool refuse_halo(const Device *device, const Stream *stream, Error *error) {
    return FAIL(
        error, ERROR_OUT_OF_MEMORY,
        "To agree where they meet, slabs must overlap by at least %" PRId64
        " slices or rows. That needs %s of device memory, or %s for the whole array, and %s of "
        "the %s budget can be had. Delete arrays, lower \"lambda\", or raise --device-memory.",
        stream->task->halo, format_bytes(pipeline_bytes(stream, 1)).text,
        format_bytes(pipeline_bytes(stream, extent_of(stream))).text,
        format_bytes(max64(stream->room, 0)).text, format_bytes(device->budget.limit).text);
}

static bool refuse(const Device *device, const Stream *stream, const SlabPlan *plan, Error *error) {
    const bool is_whole = stream->task->is_undivided || plan->rows > least_rows(stream->task) ||
                          stream->task->footprints[0].span >= (double)MAX_ELEMENTS;
    const char *cause = is_whole ? "This takes the whole array at once, and so"
                        : plan->reach > 1 || overlap_of(stream) > 0
                            ? "Even one slice at a time, with the neighbours that it takes, this"
                            : "Even one slice at a time, this";
    const int64_t needed = pipeline_bytes(stream, 1);
    if (needed <= stream->room) {
        return FAIL(error, ERROR_OUT_OF_MEMORY,
                    "%s needs %s of device memory, in buffers larger than the %s that the device "
                    "allows. Ask for less.",
                    cause, format_bytes(needed).text,
                    format_bytes(device->info.largest_buffer).text);
    }
    if (!is_whole && stream->task->whole == WHOLE_IF_IT_FITS) {
        return refuse_halo(device, stream, error);
    }
    return FAIL(error, ERROR_OUT_OF_MEMORY,
                "%s needs %s of device memory, and %s of the %s budget can be had. Delete arrays, "
                "ask for a smaller size or fewer rows, or raise --device-memory.",
                cause, format_bytes(needed).text, format_bytes(max64(stream->room, 0)).text,
                format_bytes(device->budget.limit).text);
}

bool slab_plan(const Device *device, const Stream *stream, SlabPlan *plan, Error *error) {
    const int64_t granule = max64(stream->task->granule, 1);
    int64_t rows = min64(preferred_rows(device, stream, granule), max64(extent_of(stream), 1));
    int64_t too_many = rows;
    for (*plan = plan_with(stream, rows); !fits(device, stream, plan);
         *plan = plan_with(stream, rows)) {
        if (rows == 1) {
            refuse(device, stream, plan, error);
            const int64_t needed = pipeline_bytes(stream, 1);
            error->is_lasting = needed > device->budget.limit || needed <= stream->room;
            return false;
        }
        too_many = rows;
        rows = rows > granule ? max64(rows / 2 / granule, 1) * granule : rows / 2;
    }
    // Each slab repeats its halo, so slabs with a halo grow as large as fits.
    while (granule == 1 && overlap_of(stream) > 0 && too_many - rows > 1) {
        const int64_t middle = (rows + too_many) / 2;
        const SlabPlan larger = plan_with(stream, middle);
        if (fits(device, stream, &larger)) {
            *plan = larger;
            rows = middle;
        } else {
            too_many = middle;
        }
    }
    return true;
}
