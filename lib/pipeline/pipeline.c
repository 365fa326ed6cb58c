#include "lib/pipeline/pipeline.h"

#include "lib/base/system.h"
#include "lib/pipeline/slab_plan.h"

#define PAUSE_SECONDS 0.02 // between offers, while the device waits for a file

typedef enum { READ, COMPUTE, WRITE, STAGE_COUNT } Stage;

typedef struct {
    const Pipeline *pipeline;
    const Stream *stream;
    SlabPlan plan;
    Buffer *inputs[MOST_SOURCES][2], *outputs[2]; // slab i passes through those at i % 2
    int64_t bytes_read;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t done[STAGE_COUNT]; // slabs
    double busy[STAGE_COUNT];
    bool failed;
    Error error;
} Flow;

static Range slab_rows(const Flow *flow, int64_t index) {
    int64_t first = index * flow->plan.rows;
    return range_of(first, min64(flow->plan.rows, flow->plan.extent - first));
}

static Range slab_reach(const Flow *flow, int64_t index) {
    const Range rows = slab_rows(flow, index);
    const int64_t halo = flow->stream->task->halo;
    const int64_t first = max64(rows.start - halo, 0);
    return range_of(first, min64(rows.start + rows.count + halo, flow->plan.extent) - first);
}

// A slab's part of one source: its selection and its copy are narrowed.
static Source slab_source(const Flow *flow, int which, int64_t index) {
    const SlabTask *task = flow->stream->task;
    Source part = flow->stream->sources[which];
    const int axis = task->is_undivided ? NEW_AXIS : part.selection.axes[task->input_axes[which]];
    if (axis != NEW_AXIS) {
        const Range rows = slab_input_rows(flow->stream, which, slab_reach(flow, index));
        selection_narrow(&part.selection, task->input_axes[which], rows);
        part.copy = tensor_narrow(&part.copy, axis, rows);
    }
    return part;
}

static Box slab_output_box(const Flow *flow, int64_t index) {
    const SlabTask *task = flow->stream->task;
    Box box = box_all(&task->output_shape);
    if (!task->is_undivided) {
        box.ranges[task->output_axis] = slab_rows(flow, index);
    }
    return box;
}

// One slab on its way through a channel; `box` is its place in the source or the sink.
typedef struct {
    Flow *flow;
    Box box;
    const Source *source;
} Passage;

static bool read_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Source *source = passage->source;
    const int64_t size = dtype_size(source->dtype);
    const Box box = box_narrow(&passage->box, &piece->box);
    if (!monitor_step(&passage->flow->stream->monitor, 0, error)) {
        return false;
    }
    if (!source->file) {
        const Tensor part = tensor_box(&source->memory, &box);
        layout_gather(host, part.host, &part.layout, size);
        return true;
    }
    if (!file_array_read(source->file, &box, host, error)) {
        return false;
    }
    passage->flow->bytes_read += file_array_stored_bytes(source->file, piece->count);
    if (source->copy.host) {
        const Tensor part = tensor_box(&source->copy, &piece->box);
        layout_scatter(part.host, host, &part.layout, size);
    }
    return true;
}

static bool read_slab(Flow *flow, int64_t index, Error *error) {
    bool ok = true;
    for (int which = 0; ok && which < flow->stream->source_count; which++) {
        const Source part = slab_source(flow, which, index);
        Passage passage = {flow, part.selection.box, &part};
        const Tensor slab =
            tensor_dense(flow->inputs[which][index % 2], part.dtype, box_shape(&passage.box));
        ok = !slab.buffer || channel_upload(flow->pipeline->up, &slab, read_piece, &passage, error);
    }
    return ok;
}

static bool write_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Stream *stream = passage->flow->stream;
    const Box box = box_narrow(&passage->box, &piece->box);
    if (!monitor_step(&stream->monitor, 0, error)) {
        return false;
    }
    if (stream->sink->strips) {
        return strip_writer_append(stream->sink->strips, host, piece->count, error) ||
               BLAME(error, stream->sink->field);
    }
    if (stream->sink->file) {
        RawArray file = *stream->sink->file;
        file.shape = stream->task->output_shape; // may have an axis of length 1 that the file lacks
        return raw_array_write(&file, &box, host, error) || BLAME(error, stream->sink->field);
    }
    const Layout whole = layout_dense(&stream->task->output_shape);
    const Layout part = layout_box(&whole, &box);
    layout_scatter(stream->sink->host, host, &part, dtype_size(stream->task->output_dtype));
    return true;
}

static bool write_slab(Flow *flow, int64_t index, Error *error) {
    Passage passage = {.flow = flow, .box = slab_output_box(flow, index)};
    const Tensor slab = tensor_dense(flow->outputs[index % 2], flow->stream->task->output_dtype,
                                     box_shape(&passage.box));
    return channel_download(flow->pipeline->down, &slab, write_piece, &passage, error);
}

static bool find_input(const Flow *flow, int which, int64_t index, Tensor *input, Error *error) {
    const Source part = slab_source(flow, which, index);
    if (part.memory.buffer) {
        *input = part.memory;
        input->layout = layout_select(&part.memory.layout, &part.selection);
        return true;
    }
    *input =
        tensor_dense(flow->inputs[which][index % 2], part.dtype, selection_shape(&part.selection));
    const Tensor as_read = tensor_dense(input->buffer, part.dtype, box_shape(&part.selection.box));
    return !part.copy.buffer || tensor_copy(&part.copy, &as_read, NULL, error);
}

static Tensor find_output(const Flow *flow, int64_t index) {
    const SlabTask *task = flow->stream->task;
    const Box box = slab_output_box(flow, index);
    if (!flow->stream->sink->buffer) {
        return tensor_dense(flow->outputs[index % 2], task->output_dtype, box_shape(&box));
    }
    const Tensor whole =
        tensor_dense(flow->stream->sink->buffer, task->output_dtype, task->output_shape);
    return tensor_box(&whole, &box);
}

static bool compute_slab(Flow *flow, int64_t index, Error *error) {
    const Stream *stream = flow->stream;
    const Range rows = slab_rows(flow, index);
    const double extent = (double)flow->plan.extent;
    Slab slab = {.rows = rows,
                 .reach = slab_reach(flow, index),
                 .monitor = monitor_part(&stream->monitor, (double)rows.start / extent,
                                         (double)(rows.start + rows.count) / extent)};
    if (stream->sink) {
        slab.output = find_output(flow, index);
    }
    bool ok = monitor_pause(&slab.monitor, 0, PAUSE_BETWEEN_SLABS, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        slab.input_rows[which] = slab_input_rows(stream, which, slab.reach);
        ok = find_input(flow, which, index, &slab.inputs[which], error);
    }
    ok = ok && stream->task->compute(stream->task->state, &slab, error);
    Error later; // after a failure too, nothing may be left running on the caller's arrays
    return device_finish(flow->pipeline->device, ok ? error : &later) && ok;
}

static bool is_ready(const Flow *flow, Stage stage, int64_t index) {
    return (stage == READ || flow->done[stage - 1] > index) &&
           (stage == WRITE || index - flow->done[stage + 1] < 2);
}

// With the lock. The device's thread is free for other work meanwhile.
static void await_change(Flow *flow, Stage stage) {
    if (stage != COMPUTE) {
        pthread_cond_wait(&flow->changed, &flow->lock);
    } else if (!wait_until(&flow->changed, &flow->lock, system_seconds() + PAUSE_SECONDS)) {
        pthread_mutex_unlock(&flow->lock);
        Error unused; // the stage that is at work learns of a stop itself
        monitor_pause(&flow->stream->monitor, 0, PAUSE_BETWEEN_SLABS, &unused);
        pthread_mutex_lock(&flow->lock);
    }
}

static void run_stage(Flow *flow, Stage stage) {
    static bool (*const WORK[])(Flow *, int64_t, Error *) = {read_slab, compute_slab, write_slab};
    pthread_mutex_lock(&flow->lock);
    while (!flow->failed && flow->done[stage] < flow->plan.count) {
        const int64_t index = flow->done[stage];
        if (!is_ready(flow, stage, index)) {
            await_change(flow, stage);
            continue;
        }
        pthread_mutex_unlock(&flow->lock);
        Error error;
        const double start = system_seconds();
        const bool ok = WORK[stage](flow, index, &error);
        pthread_mutex_lock(&flow->lock);
        flow->busy[stage] += system_seconds() - start;
        flow->done[stage]++;
        if (!ok && !flow->failed) {
            flow->failed = true;
            flow->error = error;
        }
        pthread_cond_broadcast(&flow->changed);
    }
    pthread_mutex_unlock(&flow->lock);
}

static void *run_reader(void *flow) {
    run_stage(flow, READ);
    return NULL;
}

static void *run_writer(void *flow) {
    run_stage(flow, WRITE);
    return NULL;
}

static void run_stages(Flow *flow) {
    flow->done[READ] = flow->plan.streamed_bytes ? 0 : flow->plan.count;
    flow->done[WRITE] = flow->plan.output_bytes ? 0 : flow->plan.count;
    if (flow->plan.count == 1) {
        for (Stage stage = READ; stage < STAGE_COUNT; stage++) {
            run_stage(flow, stage);
        }
        return;
    }
    pthread_t threads[2];
    int started = 0;
    pthread_mutex_lock(&flow->lock);
    int number = pthread_create(&threads[0], NULL, run_reader, flow);
    if (number == 0) {
        number = pthread_create(&threads[++started], NULL, run_writer, flow);
    }
    if (number == 0) {
        started++;
    } else {
        flow->failed = true;
        error_set_errno(&flow->error, number, "Cannot start a thread");
    }
    pthread_mutex_unlock(&flow->lock);
    run_stage(flow, COMPUTE);
    pthread_mutex_lock(&flow->lock);
    while (!flow->failed && flow->done[WRITE] < flow->plan.count) {
        await_change(flow, COMPUTE);
    }
    pthread_mutex_unlock(&flow->lock);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static bool allocate_slots(const Flow *flow, Buffer *slots[2], int64_t bytes, Error *error) {
    for (int64_t i = 0; bytes > 0 && i < min64(flow->plan.count, 2); i++) {
        slots[i] = buffer_new(flow->pipeline->device, bytes, error);
        if (!slots[i]) {
            return false;
        }
        buffer_settle(slots[i]);
    }
    return true;
}

bool pipeline_run(const Pipeline *pipeline, const Stream *stream, Tally *tally, Error *error) {
    Flow flow = {.pipeline = pipeline,
                 .stream = stream,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER};
    if (stream->source_count > 0 && box_count(&stream->sources[0].selection.box) == 0) {
        return true;
    }
    bool ok = slab_plan(pipeline->device, stream, &flow.plan, error) &&
              allocate_slots(&flow, flow.outputs, flow.plan.output_bytes, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        ok = allocate_slots(&flow, flow.inputs[which], flow.plan.input_bytes[which], error);
    }
    if (ok) {
        run_stages(&flow);
    }
    if (flow.failed) {
        *error = flow.error;
    }
    for (int i = 0; i < 2; i++) {
        for (int which = 0; which < MOST_SOURCES; which++) {
            buffer_free(flow.inputs[which][i]);
        }
        buffer_free(flow.outputs[i]);
    }
    tally_add(tally,
              (Tally){flow.busy[READ], flow.busy[COMPUTE], flow.busy[WRITE], flow.bytes_read});
    return ok && !flow.failed;
}
