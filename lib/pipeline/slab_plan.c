#include "lib/pipeline/slab_plan.h"

#define SLACK (8 * KIB)    // for the rounding of small buffers
#define MOST_GRANULES 256  // keeps the kernels' grids within a GPU's limits
#define OVERLAPPED_SLABS 8 // hides all but an eighth of the reading and writing

typedef struct {
    int64_t extent, input, output;
} RowSizes;

static RowSizes row_sizes(const Stream *stream) {
    const SlabTask *task = stream->task;
    RowSizes sizes = {0};
    if (stream->source) {
        const Shape shape = selection_shape(&stream->source->selection);
        sizes.extent = shape.dims[task->input_axis];
        sizes.input =
            shape_count(&shape) / max64(sizes.extent, 1) * dtype_size(stream->source->dtype);
    }
    if (task->output_shape.ndim > 0) {
        sizes.extent = task->output_shape.dims[task->output_axis];
        sizes.output = shape_count(&task->output_shape) / max64(sizes.extent, 1) *
                       dtype_size(task->output_dtype);
    }
    return sizes;
}

static SlabPlan plan_with(const Stream *stream, int64_t rows) {
    const RowSizes sizes = row_sizes(stream);
    rows = clamp64(rows, 1, max64(sizes.extent, 1));
    return (SlabPlan){sizes.extent, rows, divide_up(sizes.extent, rows),
                      stream->source && stream->source->memory.buffer ? 0 : sizes.input,
                      stream->sink && stream->sink->buffer ? 0 : sizes.output};
}

static int64_t scratch_bytes(const SlabTask *task, int64_t rows) {
    return task->scratch_bytes ? task->scratch_bytes(task->state, rows) : 0;
}

int64_t pipeline_bytes(const Stream *stream, int64_t rows) {
    const SlabPlan plan = plan_with(stream, rows);
    return min64(plan.count, 2) * plan.rows * (plan.input_row_bytes + plan.output_row_bytes) +
           scratch_bytes(stream->task, plan.rows) + SLACK;
}

// Enough to fill the device and to hide the cost of a launch; more would only delay the overlap.
static int64_t preferred_rows(const Device *device, const Stream *stream, int64_t granule) {
    const RowSizes sizes = row_sizes(stream);
    const SlabPlan plan = plan_with(stream, 1);
    const int64_t row = max64(sizes.input + sizes.output, 1);
    const int64_t least = device->info.is_gpu ? 64 * MIB : 16 * MIB;
    int64_t bytes = device->info.is_gpu ? GIB : 32 * MIB;
    if (plan.input_row_bytes || plan.output_row_bytes) {
        bytes = clamp64(row * sizes.extent / OVERLAPPED_SLABS, least, bytes);
    }
    int64_t rows = min64(bytes / row, sizes.extent);
    rows = granule > 1 ? min64(rows, MOST_GRANULES * granule) : rows;
    return max64(rows / granule, 1) * granule;
}

static bool fits(const Device *device, const Stream *stream, const SlabPlan *plan) {
    const int64_t largest = max64(plan->rows * max64(plan->input_row_bytes, plan->output_row_bytes),
                                  plan->rows > 1 ? scratch_bytes(stream->task, plan->rows) / 2 : 0);
    return pipeline_bytes(stream, plan->rows) <= stream->room &&
           largest <= device->info.largest_buffer;
}

bool slab_plan(const Device *device, const Stream *stream, SlabPlan *plan, Error *error) {
    const int64_t granule = max64(stream->task->granule, 1);
    *plan = plan_with(stream, preferred_rows(device, stream, granule));
    while (!fits(device, stream, plan)) {
        if (plan->rows == 1) {
            return FAIL(error, ERROR_OUT_OF_MEMORY,
                        "Even one slice at a time, this needs %s of device memory, and %s of the "
                        "%s budget can be had. Delete arrays, ask for a smaller size or fewer "
                        "rows, or raise "
                        "--device-memory.",
                        format_bytes(pipeline_bytes(stream, 1)).text,
                        format_bytes(max64(stream->room, 0)).text,
                        format_bytes(device->budget.limit).text);
        }
        const int64_t half = plan->rows / 2;
        *plan = plan_with(stream, plan->rows > granule ? max64(half / granule, 1) * granule : half);
    }
    return true;
}
