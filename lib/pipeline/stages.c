#include "lib/pipeline/stages.h"

static Range slab_rows(const StreamState *state, int64_t index) {
    int64_t first = index * state->plan.rows;
    return range_of(first, min64(state->plan.rows, state->plan.extent - first));
}

static Range slab_reach(const StreamState *state, int64_t index) {
    const Range rows = slab_rows(state, index);
    const int64_t halo = state->stream->task->halo;
    const int64_t first = max64(rows.start - halo, 0);
    return range_of(first, min64(rows.start + rows.count + halo, state->plan.extent) - first);
}

// The part of one source that a term needs: its selection and its copy are narrowed.
static StreamInput source_for(const StreamState *state, int which, int64_t index) {
    const SlabTask *task = state->stream->task;
    const Range reach = slab_reach(state, index / state->plan.terms);
    StreamInput part = state->stream->sources[which];
    if (task->terms.count) {
        const Box box =
            task->terms.needs(task->terms.state, which, reach, index % state->plan.terms);
        for (int axis = 0; axis < box.ndim; axis++) {
            selection_narrow(&part.selection, axis, box.ranges[axis]);
        }
        return part;
    }
    const int axis = task->is_undivided ? NEW_AXIS : part.selection.axes[task->input_axes[which]];
    if (axis != NEW_AXIS) {
        const Range rows = slab_input_rows(state->stream, which, reach);
        selection_narrow(&part.selection, task->input_axes[which], rows);
        part.copy = tensor_narrow(&part.copy, axis, rows);
    }
    return part;
}

static Box slab_output_box(const StreamState *state, int64_t index) {
    const SlabTask *task = state->stream->task;
    Box box = box_all(&task->output_shape);
    if (!task->is_undivided) {
        box.ranges[task->output_axis] = slab_rows(state, index);
    }
    return box;
}

static Shape sink_shape(const Stream *stream) {
    const Shape *own = &stream->task->output_shape;
    return stream->sink->parts ? shape_stacked(own, stream->sink->parts) : *own;
}

// Where a box of the task's output lies in the sink.
static Box sink_box(const Sink *sink, const Box *box) {
    Box place = {box->ndim + 1, {range_of(sink->part, 1)}};
    for (int axis = 0; sink->parts && axis < box->ndim; axis++) {
        place.ranges[axis + 1] = box->ranges[axis];
    }
    return sink->parts ? place : *box;
}

// One slab on its way through a channel; `box` is its place in the source or the sink.
typedef struct {
    StreamState *state;
    Box box;
    const StreamInput *source;
} Transfer;

static bool read_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Transfer *transfer = context;
    const StreamInput *source = transfer->source;
    const int64_t size = dtype_size(source->dtype);
    const Box box = box_narrow(&transfer->box, &piece->box);
    if (!monitor_step(&transfer->state->stream->monitor, 0, error)) {
        return false;
    }
    if (!source->file) {
        const Tensor part = tensor_box(&source->memory, &box);
        layout_gather(host, part.host, &part.layout, size);
        return true;
    }
    if (!reader_read(source->file, &box, host, error)) {
        return false;
    }
    transfer->state->bytes_read += reader_stored_bytes(source->file, piece->count);
    if (source->copy.host) {
        const Tensor part = tensor_box(&source->copy, &piece->box);
        layout_scatter(part.host, host, &part.layout, size);
    }
    return true;
}

bool slab_read(StreamState *state, int64_t index, Error *error) {
    bool ok = true;
    for (int which = 0; ok && which < state->stream->source_count; which++) {
        const StreamInput part = source_for(state, which, index);
        Transfer transfer = {state, part.selection.box, &part};
        const Tensor slab =
            tensor_dense(state->inputs[which][index % 2], part.dtype, box_shape(&transfer.box));
        ok = !slab.buffer || box_count(&transfer.box) == 0 ||
             channel_upload(state->pipeline->up, &slab, read_piece, &transfer, error);
    }
    return ok;
}

static bool write_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Transfer *transfer = context;
    const Stream *stream = transfer->state->stream;
    const Box own = box_narrow(&transfer->box, &piece->box);
    const Box box = sink_box(stream->sink, &own);
    const Shape shape = sink_shape(stream);
    if (!monitor_step(&stream->monitor, 0, error)) {
        return false;
    }
    if (stream->sink->writer) {
        return writer_write(stream->sink->writer, stream->sink->index, &shape, &box, host, error) ||
               BLAME(error, stream->sink->field);
    }
    const Layout whole = layout_dense(&shape);
    const Layout part = layout_box(&whole, &box);
    layout_scatter(stream->sink->host, host, &part, dtype_size(stream->task->output_dtype));
    return true;
}

bool slab_write(StreamState *state, int64_t index, Error *error) {
    Transfer transfer = {.state = state, .box = slab_output_box(state, index)};
    const Tensor slab = tensor_dense(state->outputs[index % 2], state->stream->task->output_dtype,
                                     box_shape(&transfer.box));
    return channel_download(state->pipeline->down, &slab, write_piece, &transfer, error);
}

static bool find_input(const StreamState *state, int which, int64_t index, Tensor *input,
                       Error *error) {
    const StreamInput part = source_for(state, which, index);
    if (part.memory.buffer) {
        *input = part.memory;
        input->layout = layout_select(&part.memory.layout, &part.selection);
        return true;
    }
    *input =
        tensor_dense(state->inputs[which][index % 2], part.dtype, selection_shape(&part.selection));
    const Tensor as_read = tensor_dense(input->buffer, part.dtype, box_shape(&part.selection.box));
    return !part.copy.buffer || tensor_copy(&part.copy, &as_read, NULL, error);
}

static Tensor find_output(const StreamState *state, int64_t index) {
    const SlabTask *task = state->stream->task;
    const Box box = slab_output_box(state, index);
    if (!state->stream->sink->buffer) {
        return tensor_dense(state->outputs[index % 2], task->output_dtype, box_shape(&box));
    }
    Tensor whole =
        tensor_dense(state->stream->sink->buffer, task->output_dtype, task->output_shape);
    whole.layout.offset += state->stream->sink->part * shape_count(&task->output_shape);
    return tensor_box(&whole, &box);
}

bool slab_compute(StreamState *state, int64_t index, Error *error) {
    const Stream *stream = state->stream;
    const int64_t terms = state->plan.terms;
    const Range rows = slab_rows(state, index / terms);
    const double extent = (double)state->plan.extent;
    const double share = (double)rows.count / extent / (double)terms;
    const double begin = (double)rows.start / extent + (double)(index % terms) * share;
    Slab slab = {.rows = rows,
                 .reach = slab_reach(state, index / terms),
                 .monitor = monitor_part(&stream->monitor, begin, begin + share),
                 .term = index % terms,
                 .is_last_term = index % terms == terms - 1};
    if (stream->sink && slab.is_last_term) {
        slab.output = find_output(state, index / terms);
    }
    bool ok = monitor_step(&slab.monitor, 0, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        slab.input_rows[which] = slab_input_rows(stream, which, slab.reach);
        ok = find_input(state, which, index, &slab.inputs[which], error);
    }
    ok = ok && stream->task->compute(stream->task->state, &slab, error);
    Error later; // after a failure too, nothing may be left running on the caller's arrays
    return device_finish(state->pipeline->device, ok ? error : &later) && ok;
}
