#include "lib/pipeline/stages.h"

static Range slab_rows(const Course *course, int64_t index) {
    int64_t first = index * course->plan.rows;
    return range_of(first, min64(course->plan.rows, course->plan.extent - first));
}

static Range slab_reach(const Course *course, int64_t index) {
    const Range rows = slab_rows(course, index);
    const int64_t halo = course->stream->task->halo;
    const int64_t first = max64(rows.start - halo, 0);
    return range_of(first, min64(rows.start + rows.count + halo, course->plan.extent) - first);
}

// The part of one source that some rows need: its selection and its copy are narrowed.
static Source source_for(const Course *course, int which, Range reach) {
    const SlabTask *task = course->stream->task;
    Source part = course->stream->sources[which];
    const int axis = task->is_undivided ? NEW_AXIS : part.selection.axes[task->input_axes[which]];
    if (axis != NEW_AXIS) {
        const Range rows = slab_input_rows(course->stream, which, reach);
        selection_narrow(&part.selection, task->input_axes[which], rows);
        part.copy = tensor_narrow(&part.copy, axis, rows);
    }
    return part;
}

static Box slab_output_box(const Course *course, int64_t index) {
    const SlabTask *task = course->stream->task;
    Box box = box_all(&task->output_shape);
    if (!task->is_undivided) {
        box.ranges[task->output_axis] = slab_rows(course, index);
    }
    return box;
}

// One slab on its way through a channel; `box` is its place in the source or the sink.
typedef struct {
    Course *course;
    Box box;
    const Source *source;
} Passage;

static bool read_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Source *source = passage->source;
    const int64_t size = dtype_size(source->dtype);
    const Box box = box_narrow(&passage->box, &piece->box);
    if (!monitor_step(&passage->course->stream->monitor, 0, error)) {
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
    passage->course->bytes_read += reader_stored_bytes(source->file, piece->count);
    if (source->copy.host) {
        const Tensor part = tensor_box(&source->copy, &piece->box);
        layout_scatter(part.host, host, &part.layout, size);
    }
    return true;
}

bool slab_read(Course *course, int64_t index, Error *error) {
    bool ok = true;
    for (int which = 0; ok && which < course->stream->source_count; which++) {
        const Source part = source_for(course, which, slab_reach(course, index));
        Passage passage = {course, part.selection.box, &part};
        const Tensor slab =
            tensor_dense(course->inputs[which][index % 2], part.dtype, box_shape(&passage.box));
        ok = !slab.buffer ||
             channel_upload(course->pipeline->up, &slab, read_piece, &passage, error);
    }
    return ok;
}

static bool write_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Stream *stream = passage->course->stream;
    const Box box = box_narrow(&passage->box, &piece->box);
    if (!monitor_step(&stream->monitor, 0, error)) {
        return false;
    }
    if (stream->sink->writer) {
        return writer_write(stream->sink->writer, stream->sink->index, &stream->task->output_shape,
                            &box, host, error) ||
               BLAME(error, stream->sink->field);
    }
    const Layout whole = layout_dense(&stream->task->output_shape);
    const Layout part = layout_box(&whole, &box);
    layout_scatter(stream->sink->host, host, &part, dtype_size(stream->task->output_dtype));
    return true;
}

bool slab_write(Course *course, int64_t index, Error *error) {
    Passage passage = {.course = course, .box = slab_output_box(course, index)};
    const Tensor slab = tensor_dense(course->outputs[index % 2], course->stream->task->output_dtype,
                                     box_shape(&passage.box));
    return channel_download(course->pipeline->down, &slab, write_piece, &passage, error);
}

static bool find_input(const Course *course, int which, int64_t index, Tensor *input,
                       Error *error) {
    const Source part = source_for(course, which, slab_reach(course, index));
    if (part.memory.buffer) {
        *input = part.memory;
        input->layout = layout_select(&part.memory.layout, &part.selection);
        return true;
    }
    *input = tensor_dense(course->inputs[which][index % 2], part.dtype,
                          selection_shape(&part.selection));
    const Tensor as_read = tensor_dense(input->buffer, part.dtype, box_shape(&part.selection.box));
    return !part.copy.buffer || tensor_copy(&part.copy, &as_read, NULL, error);
}

static Tensor find_output(const Course *course, int64_t index) {
    const SlabTask *task = course->stream->task;
    const Box box = slab_output_box(course, index);
    if (!course->stream->sink->buffer) {
        return tensor_dense(course->outputs[index % 2], task->output_dtype, box_shape(&box));
    }
    const Tensor whole =
        tensor_dense(course->stream->sink->buffer, task->output_dtype, task->output_shape);
    return tensor_box(&whole, &box);
}

bool slab_compute(Course *course, int64_t index, Error *error) {
    const Stream *stream = course->stream;
    const Range rows = slab_rows(course, index);
    const double extent = (double)course->plan.extent;
    Slab slab = {.rows = rows,
                 .reach = slab_reach(course, index),
                 .monitor = monitor_part(&stream->monitor, (double)rows.start / extent,
                                         (double)(rows.start + rows.count) / extent)};
    if (stream->sink) {
        slab.output = find_output(course, index);
    }
    bool ok = monitor_pause(&slab.monitor, 0, PAUSE_BETWEEN_SLABS, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        slab.input_rows[which] = slab_input_rows(stream, which, slab.reach);
        ok = find_input(course, which, index, &slab.inputs[which], error);
    }
    ok = ok && stream->task->compute(stream->task->state, &slab, error);
    Error later; // after a failure too, nothing may be left running on the caller's arrays
    return device_finish(course->pipeline->device, ok ? error : &later) && ok;
}
