#include "server/ops/stream.h"

#include "lib/base/system.h"
#include "lib/format/decompress.h"

#define MOST_PRELOADED (64 * MIB)
#define UNPACKING_SHARE 0.3 // of the progress

// A source, and the store's arrays that are pinned for it.
typedef struct {
    Source *source;
    Array *pinned;
    Array *cached; // referenced: found, or being filled
} Lease;

static int64_t ample_room(const Call *call) {
    return min64(call->device->budget.limit / 8, 64 * MIB);
}

static const Reader *find_unpacked(const Call *call, const Input *input, Box *within) {
    for (int i = 0; input->file && i < call->scratch_count; i++) {
        if (call->scratch[i].of == input->file &&
            box_locate(&call->scratch[i].box, &input->selection.box, within)) {
            return call->scratch[i].reader;
        }
    }
    return NULL;
}

static bool needs_unpacking(const Call *call, const Input *input) {
    Box within;
    if (!input || !input->file || !reader_is_compressed(input->file) ||
        box_count(&input->selection.box) == 0 || find_unpacked(call, input, &within)) {
        return false;
    }
    Array *cached = cache_find(call->service->store, input->file, &input->selection.box, &within);
    store_release(call->service->store, cached);
    return !cached;
}

static bool unpack_to_disk(Call *call, const Input *input, Decompression *unpacking, Error *error) {
    const Shape shape = box_shape(&unpacking->box);
    Error lack;
    if (!call_add_scratch(call, input->dtype, &shape, &lack)) {
        call_warn(call,
                  "There is no room to keep the decompressed data, so each slab decompresses them "
                  "again, which is slow. %.300s",
                  lack.message);
        return true;
    }
    call->scratch[call->scratch_count - 1].of = input->file;
    call->scratch[call->scratch_count - 1].box = unpacking->box;
    unpacking->writer = call->scratch[call->scratch_count - 1].writer;
    return reader_decompress(input->file, unpacking, error);
}

// Into the cache if the host has room, else into a scratch file.
static bool unpack(Call *call, const Input *input, Monitor monitor, Error *error) {
    Store *store = call->service->store;
    const double start = system_seconds();
    Decompression unpacking = {input->selection.box,
                               NULL,
                               NULL,
                               clamp64(call->service->host.limit / 4, 16 * MIB, GIB),
                               call->service->options.scratch_folder,
                               monitor};
    Array *entry = cache_create(store, input->file, &unpacking.box, ample_room(call), true);
    unpacking.dense = entry ? array_tensor(entry).host : NULL;
    const bool ok = entry ? reader_decompress(input->file, &unpacking, error)
                          : unpack_to_disk(call, input, &unpacking, error);
    if (entry) {
        if (ok) {
            cache_publish(store, entry);
        }
        store_unpin(store, entry);
        store_release(store, entry);
    }
    call->report->tally.bytes_read +=
        entry || unpacking.writer ? reader_stored_bytes(input->file, box_count(&unpacking.box)) : 0;
    call->report->tally.read_s += system_seconds() - start;
    return ok || BLAME(error, input->field);
}

bool stream_unpack(Call *call, const Input *input, Error *error) {
    return !needs_unpacking(call, input) ||
           unpack(call, input, call_take_progress(call, UNPACKING_SHARE), error);
}

static Headroom headroom_for(const Call *call, const Stream *stream) {
    return (Headroom){max64(pipeline_bytes(stream, stream->task->granule), ample_room(call)),
                      pipeline_bytes(stream, 1)};
}

// A thin slab spends its time on its halo. Thick ones come before the cache, and fair ones before
// idle arrays, which cost a copy to move.
static Headroom widened_for_halo(const Call *call, const Stream *stream, Headroom headroom) {
    Store *store = call->service->store;
    const int64_t rows = pipeline_rows_for_halo(stream);
    if (rows == 0) {
        return headroom;
    }
    const int64_t thick =
        min64(pipeline_bytes(stream, rows), store_device_room(store, ROOM_BY_DROPPING_CACHE) - KIB);
    const int64_t fair = min64(pipeline_bytes(stream, rows / 4),
                               store_device_room(store, ROOM_BY_MOVING_ARRAYS) - KIB);
    return (Headroom){max64(headroom.wanted, max64(thick, fair)), headroom.needed};
}

static void pin_source(const Call *call, const Input *input, Headroom headroom, Lease *lease) {
    Store *store = call->service->store;
    Box within;
    if (input->file &&
        (lease->cached = cache_find(store, input->file, &input->selection.box, &within))) {
        lease->source->selection.box = within;
        lease->source->file = NULL;
    }
    const Reader *unpacked = lease->cached ? NULL : find_unpacked(call, input, &within);
    if (unpacked) {
        lease->source->selection.box = within;
        lease->source->file = unpacked;
    }
    lease->pinned = input->file ? lease->cached : input->array;
    if (lease->pinned) {
        lease->source->memory = store_pin_for_job(store, lease->pinned, headroom);
    }
}

static void begin_caching(const Call *call, Headroom headroom, Lease *lease) {
    Source *source = lease->source;
    if (source->file &&
        (lease->cached = cache_create(call->service->store, source->file, &source->selection.box,
                                      headroom.wanted, false))) {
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
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        ok = !needs_unpacking(call, &inputs[i]) ||
             unpack(call, &inputs[i], monitor_part(&stream.monitor, 0, 0), error);
        pin_source(call, &inputs[i], headroom_for(call, &stream), &leases[i]);
    }
    Sink sink;
    ok = ok && (!product || output_open(call, product, headroom_for(call, &stream), &sink, error));
    if (ok) {
        stream.sink = product ? &sink : stream.sink;
        const Headroom headroom = widened_for_halo(call, &stream, headroom_for(call, &stream));
        for (int i = 0; i < count; i++) {
            begin_caching(call, headroom, &leases[i]);
        }
        stream.room = room_for_slabs(call->service->store, headroom);
        ok = pipeline_run(&call->pipeline, &stream, &call->report->tally, error);
    }
    for (int i = 0; i < count; i++) {
        end_lease(call, &leases[i], ok);
    }
    int files = 0;
    const char *field = NULL;
    for (int i = 0; i < count; i++) {
        if (inputs[i].file && reader_files(inputs[i].file)->count > 0) {
            files++;
            field = inputs[i].field;
        }
    }
    if (!ok && files == 1 &&
        (error->code == ERROR_UNREADABLE_FILE || error->code == ERROR_UNSUPPORTED_TYPE)) {
        error_blame(error, field);
    }
    return ok;
}

bool stream_to_product(Call *call, const SlabTask *task, const Input *input, const Product *product,
                       Error *error) {
    return stream_unpack(call, input, error) &&
           run_stream(call, (Stream){.task = task, .monitor = call->report->monitor}, input,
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
    if (!stream_unpack(call, input, error)) {
        return false;
    }
    return !input->file || reader_files(input->file)->too_fresh ||
           reader_files(input->file)->count == 0 || bytes > min64(MOST_PRELOADED, room / 4) ||
           stream_to_sink(call, &(SlabTask){.compute = do_nothing}, input, NULL,
                          call_prelude_monitor(call), error);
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

SlabTask copying_task(const Input *input) {
    const Shape shape = input_shape(input);
    return (SlabTask){.compute = copy_slab,
                      .input_axes = {axis_to_cut(&shape)},
                      .output_axis = axis_to_cut(&shape),
                      .output_dtype = input->dtype,
                      .output_shape = shape};
}
