#include "lib/pipeline/pipeline.h"

#include "lib/base/system.h"
#include "lib/pipeline/slab_plan.h"

typedef enum { READ, COMPUTE, WRITE, STAGE_COUNT } Stage;

typedef struct {
    const Pipeline *pipeline;
    const Stream *stream;
    SlabPlan plan;
    Buffer *inputs[2], *outputs[2]; // slab i passes through those at i % 2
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

static Selection slab_selection(const Flow *flow, int64_t index) {
    Selection selection = flow->stream->source->selection;
    selection_narrow(&selection, flow->stream->task->input_axis, slab_rows(flow, index));
    return selection;
}

// The slab's part of the source's copy.
static Tensor slab_copy(const Flow *flow, int64_t index) {
    const Source *source = flow->stream->source;
    int axis = source->selection.axes[flow->stream->task->input_axis];
    return axis == NEW_AXIS ? source->copy
                            : tensor_narrow(&source->copy, axis, slab_rows(flow, index));
}

static Box slab_output_box(const Flow *flow, int64_t index) {
    Box box = box_all(&flow->stream->task->output_shape);
    box.ranges[flow->stream->task->output_axis] = slab_rows(flow, index);
    return box;
}

// One slab on its way through a channel; `box` is its place in the source or the sink.
typedef struct {
    Flow *flow;
    Box box;
    Tensor copy;
} Passage;

static bool read_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Source *source = passage->flow->stream->source;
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
    passage->flow->bytes_read += piece->count * source->file->raw.stored.size;
    if (passage->copy.host) {
        const Tensor part = tensor_box(&passage->copy, &piece->box);
        layout_scatter(part.host, host, &part.layout, size);
    }
    return true;
}

static bool read_slab(Flow *flow, int64_t index, Error *error) {
    Passage passage = {flow, slab_selection(flow, index).box, slab_copy(flow, index)};
    const Tensor slab =
        tensor_dense(flow->inputs[index % 2], flow->stream->source->dtype, box_shape(&passage.box));
    return channel_upload(flow->pipeline->up, &slab, read_piece, &passage, error);
}

static bool write_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const Passage *passage = context;
    const Stream *stream = passage->flow->stream;
    const Box box = box_narrow(&passage->box, &piece->box);
    if (!monitor_step(&stream->monitor, 0, error)) {
        return false;
    }
    if (stream->sink->file) {
        RawArray file = *stream->sink->file;
        file.shape = stream->task->output_shape; // may have an axis of length 1 that the file lacks
        return raw_array_write(&file, &box, host, error);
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

static bool find_input(const Flow *flow, int64_t index, Tensor *input, Error *error) {
    const Source *source = flow->stream->source;
    const Selection selection = slab_selection(flow, index);
    if (source->memory.buffer) {
        *input = source->memory;
        input->layout = layout_select(&source->memory.layout, &selection);
        return true;
    }
    *input = tensor_dense(flow->inputs[index % 2], source->dtype, selection_shape(&selection));
    const Tensor as_read = tensor_dense(input->buffer, source->dtype, box_shape(&selection.box));
    const Tensor copy = slab_copy(flow, index);
    return !copy.buffer || tensor_copy(&copy, &as_read, NULL, error);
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
                 .monitor = monitor_part(&stream->monitor, (double)rows.start / extent,
                                         (double)(rows.start + rows.count) / extent)};
    if (stream->sink) {
        slab.output = find_output(flow, index);
    }
    bool ok = monitor_step(&slab.monitor, 0, error) &&
              (!stream->source || find_input(flow, index, &slab.input, error)) &&
              stream->task->compute(stream->task->state, &slab, error);
    Error later; // after a failure too, nothing may be left running on the caller's arrays
    return device_finish(flow->pipeline->device, ok ? error : &later) && ok;
}

static bool is_ready(const Flow *flow, Stage stage, int64_t index) {
    return (stage == READ || flow->done[stage - 1] > index) &&
           (stage == WRITE || index - flow->done[stage + 1] < 2);
}

static void run_stage(Flow *flow, Stage stage) {
    static bool (*const WORK[])(Flow *, int64_t, Error *) = {read_slab, compute_slab, write_slab};
    pthread_mutex_lock(&flow->lock);
    while (!flow->failed && flow->done[stage] < flow->plan.count) {
        const int64_t index = flow->done[stage];
        if (!is_ready(flow, stage, index)) {
            pthread_cond_wait(&flow->changed, &flow->lock);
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
    flow->done[READ] = flow->plan.input_row_bytes ? 0 : flow->plan.count;
    flow->done[WRITE] = flow->plan.output_row_bytes ? 0 : flow->plan.count;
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
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static bool allocate_slots(const Flow *flow, Buffer *slots[2], int64_t row_bytes, Error *error) {
    for (int64_t i = 0; row_bytes > 0 && i < min64(flow->plan.count, 2); i++) {
        slots[i] = buffer_new(flow->pipeline->device, flow->plan.rows * row_bytes, error);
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
    if (stream->source && box_count(&stream->source->selection.box) == 0) {
        return true;
    }
    bool ok = slab_plan(pipeline->device, stream, &flow.plan, error) &&
              allocate_slots(&flow, flow.inputs, flow.plan.input_row_bytes, error) &&
              allocate_slots(&flow, flow.outputs, flow.plan.output_row_bytes, error);
    if (ok) {
        run_stages(&flow);
    }
    if (flow.failed) {
        *error = flow.error;
    }
    for (int i = 0; i < 2; i++) {
        buffer_free(flow.inputs[i]);
        buffer_free(flow.outputs[i]);
    }
    tally_add(tally,
              (Tally){flow.busy[READ], flow.busy[COMPUTE], flow.busy[WRITE], flow.bytes_read});
    return ok && !flow.failed;
}
