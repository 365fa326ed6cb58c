#include "server/ops/stream.h"

#define MOST_PRELOADED (64 * MIB)

// A source, and the store's arrays that are pinned for it.
typedef struct {
    Source *source;
    Array *pinned;
    Array *cached; // referenced: found, or being filled
} Lease;

static Headroom headroom_for(const Call *call, const Stream *stream) {
    const int64_t ample = min64(call->device->budget.limit / 8, 64 * MIB);
    return (Headroom){max64(pipeline_bytes(stream, stream->task->granule), ample),
                      pipeline_bytes(stream, 1)};
}

static void pin_source(const Call *call, const Input *input, Headroom headroom, Lease *lease) {
    Store *store = call->service->store;
    Box within;
    if (input->file &&
        (lease->cached = cache_find(store, input->file, &input->selection.box, &within))) {
        lease->source->selection.box = within;
        lease->source->file = NULL;
    }
    lease->pinned = input->file ? lease->cached : input->array;
    if (lease->pinned) {
        lease->source->memory = store_pin_for_job(store, lease->pinned, headroom);
    }
}

static void begin_caching(const Call *call, Headroom headroom, Lease *lease) {
    Source *source = lease->source;
    if (source->file && (lease->cached = cache_create(call->service->store, source->file,
                                                      &source->selection.box, headroom.wanted))) {
        lease->pinned = lease->cached;
        source->copy = array_tensor(lease->cached);
    }
}

static void end_lease(const Call *call, const Lease *lease, bool all_read) {
    Store *store = call->service->store;
    if (all_read && lease->source->file && lease->cached) {
        cache_publish(store, lease->cached);
    }
    if (lease->pinned) {
        store_unpin(store, lease->pinned);
    }
    store_release(store, lease->cached);
}

// Takes from the cache, and then from named arrays, only what decent slabs need.
static int64_t room_for_slabs(Store *store, Headroom headroom) {
    const int64_t free_room = store_device_room(store, ROOM_FREE);
    return free_room >= headroom.wanted
               ? free_room
               : min64(headroom.wanted, store_device_room(store, ROOM_BY_MOVING_ARRAYS));
}

static bool run_stream(Call *call, Stream stream, const Input *inputs, const Product *product,
                       Error *error) {
    Source sources[MOST_SOURCES];
    Lease leases[MOST_SOURCES];
    const int count = inputs ? 1 + stream.task->more_inputs : 0;
    for (int i = 0; i < count; i++) {
        sources[i] = (Source){
            .dtype = inputs[i].dtype, .selection = inputs[i].selection, .file = inputs[i].file};
        leases[i] = (Lease){.source = &sources[i]};
    }
    stream.source_count = count;
    stream.sources = sources;
    for (int i = 0; i < count; i++) {
        pin_source(call, &inputs[i], headroom_for(call, &stream), &leases[i]);
    }
    Sink sink;
    bool ok = !product || output_open(call, product, headroom_for(call, &stream), &sink, error);
    if (ok) {
        stream.sink = product ? &sink : stream.sink;
        const Headroom headroom = headroom_for(call, &stream);
        for (int i = 0; i < count; i++) {
            begin_caching(call, headroom, &leases[i]);
        }
        stream.room = room_for_slabs(call->service->store, headroom);
        ok = pipeline_run(&call->service->pipeline, &stream, &call->report->tally, error);
    }
    for (int i = 0; i < count; i++) {
        end_lease(call, &leases[i], ok);
    }
    if (!ok && count == 1 &&
        (error->code == ERROR_UNREADABLE_FILE || error->code == ERROR_UNSUPPORTED_TYPE)) {
        error_blame(error, inputs->field);
    }
    return ok;
}

bool stream_to_output(Call *call, const SlabTask *task, const Input *input, const Product *product,
                      Error *error) {
    return run_stream(call, (Stream){.task = task, .monitor = call->report->monitor}, input,
                      product, error);
}

bool stream_to_sink(Call *call, const SlabTask *task, const Input *input, const Sink *sink,
                    Monitor monitor, Error *error) {
    return run_stream(call, (Stream){.task = task, .sink = sink, .monitor = monitor}, input, NULL,
                      error);
}

static bool do_nothing(void *state, const Slab *slab, Error *error) {
    (void)state, (void)slab, (void)error;
    return true;
}

bool stream_preload(Call *call, const Input *input, Error *error) {
    const int64_t bytes = box_count(&input->selection.box) * dtype_size(input->dtype);
    const int64_t room = store_device_room(call->service->store, ROOM_BY_DROPPING_CACHE);
    return !input->file || input->file->stamps.too_fresh ||
           bytes > min64(MOST_PRELOADED, room / 4) ||
           stream_to_sink(call, &(SlabTask){.compute = do_nothing}, input, NULL,
                          call_prelude_monitor(call), error);
}

static bool copy_slab(void *state, const Slab *slab, Error *error) {
    (void)state;
    return tensor_copy(&slab->output, &slab->inputs[0], NULL, error);
}

// The outermost axis reads and writes in the longest runs, if it can be cut finely enough.
static int axis_to_cut(const Shape *shape) {
    int axis = 0;
    for (int next = 1; next < shape->ndim && shape->dims[axis] < 32; next++) {
        axis = shape->dims[next] > shape->dims[axis] ? next : axis;
    }
    return axis;
}

SlabTask copying_task(const Input *input) {
    const Shape shape = input_shape(input);
    return (SlabTask){.compute = copy_slab,
                      .input_axes = {axis_to_cut(&shape)},
                      .output_axis = axis_to_cut(&shape),
                      .output_dtype = input->dtype,
                      .output_shape = shape};
}
