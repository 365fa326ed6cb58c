#include "server/engine/stream.h"

#include "lib/base/turn.h"
#include "server/engine/decompression.h"
#include "server/engine/followed.h"
#include "server/engine/intermediate.h"
#include "server/engine/output.h"

#define MOST_PRELOADED (64 * MIB)
#define SPARED_PART 8
#define DECOMPRESSING_SHARE 0.3 // of the progress

// An input of the pipeline, and the store's arrays that are pinned for it.
typedef struct {
    StreamInput *source;
    Array *pinned;
    Array *cached; // This is referenced. It was found, or is being filled.
} PinnedInput;

static Headroom headroom_for(const Call *call, const Stream *stream) {
    return (Headroom){max64(pipeline_bytes(stream, stream->task->granule),
                            store_ample_headroom(call->engine.store)),
                      pipeline_bytes(stream, 1)};
}

// Each slab repeats its halo, so thin slabs waste most of their time. Cache entries are dropped to
// make slabs 16 times as thick as the halo. Named arrays, which cost a copy to move, give way only
// for slabs 4 times as thick.
static Headroom widened_for_halo(const Call *call, const Stream *stream, Headroom headroom) {
    Store *store = call->engine.store;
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

// The elements may be in a decompressed copy or in the cache, in place of their file.
static void locate_input(const Call *call, const Source *given, PinnedInput *pin) {
    const Source kept = followed_source(call, given);
    const Source source = decompressed_source(call, &kept);
    const Intermediate *held = source.intermediate;
    StreamInput *input = pin->source;
    *input =
        (StreamInput){source.dtype, source.selection, .file = held ? held->reader : source.file};
    Box within;
    if (source.file && (pin->cached = cache_find(call->engine.store, source.file,
                                                 &source.selection.box, &within))) {
        input->selection.box = within;
        input->file = NULL;
    }
    pin->pinned = held ? held->array : source.file ? pin->cached : source.array;
}

static void begin_caching(const Call *call, Headroom headroom, PinnedInput *pin) {
    StreamInput *source = pin->source;
    if (source->file &&
        (pin->cached = cache_create(call->engine.store, source->file, &source->selection.box,
                                    headroom.wanted, false))) {
        pin->pinned = pin->cached;
        source->copy = array_tensor(pin->cached);
    }
}

static void unpin_input(const Call *call, const PinnedInput *pin, bool all_read) {
    Store *store = call->engine.store;
    if (all_read && pin->source->file && pin->cached) {
        cache_publish(store, pin->cached);
    }
    if (pin->pinned) {
        store_unpin(store, pin->pinned);
    }
    store_release(store, pin->cached);
}

// Other jobs must not make the slabs so thin that they are slow, or that the result differs. Later
// jobs give way. If earlier ones leave too little, this job fails, and is run again after them.
static bool await_room(const Call *call, const Stream *stream, Error *error) {
    const int64_t limit = call->plan.device->budget.limit;
    const int64_t least = pipeline_bytes(stream, 1);
    const int64_t whole =
        stream->task->whole == WHOLE_IF_IT_FITS ? pipeline_bytes(stream, INT32_MAX) : INT64_MAX;
    const int64_t decent =
        pipeline_bytes(stream, max64(stream->task->granule, pipeline_rows_for_halo(stream) / 4));
    const int64_t wanted = whole <= limit ? whole : max64(least, min64(decent, limit / 2));
    while (least <= limit && !store_has_room(call->engine.store, wanted)) {
        if (!turn_make_room(NULL)) {
            return turn_seniors() == SENIORS_NONE ||
                   FAIL(error, ERROR_OUT_OF_MEMORY, "Other jobs hold the device's memory.");
        }
    }
    return true;
}

// Takes from the cache, and then from named arrays, only what decent slabs need. Beyond that, some
// memory is left for short jobs.
static int64_t room_for_slabs(const Call *call, const Stream *stream, Headroom headroom) {
    Store *store = call->engine.store;
    const int64_t free_room = store_device_room(store, ROOM_FREE);
    const int64_t spared =
        stream->task->whole == WHOLE_IF_IT_FITS ? 0 : call->plan.device->budget.limit / SPARED_PART;
    return free_room >= headroom.wanted
               ? max64(free_room - spared, headroom.wanted)
               : min64(headroom.wanted, store_device_room(store, ROOM_BY_MOVING_ARRAYS));
}

// The pipeline does not know which parameter a file came from.
static void blame_only_file(const Pass *pass, Error *error) {
    int files = 0;
    const char *field = NULL;
    for (int i = 0; i < pass_source_count(pass); i++) {
        files += pass->sources[i].file != NULL;
        field = pass->sources[i].file ? pass->sources[i].field : field;
    }
    if (files == 1 &&
        (error->code == ERROR_UNREADABLE_FILE || error->code == ERROR_UNSUPPORTED_TYPE)) {
        error_blame(error, field);
    }
}

bool stream_pass(Call *call, const Pass *pass, Error *error) {
    if (pass->intermediate && !intermediate_allocate(call, pass->intermediate, error)) {
        return false;
    }
    StreamInput inputs[MOST_SOURCES];
    PinnedInput pins[MOST_SOURCES];
    const int count = pass_source_count(pass);
    Sink sink =
        pass->intermediate ? intermediate_sink(pass->intermediate) : (Sink){.host = pass->host};
    Stream stream = {&pass->task, count, inputs, pass->intermediate || pass->host ? &sink : NULL,
                     .monitor = pass->monitor};
    for (int i = 0; i < count; i++) {
        pins[i] = (PinnedInput){.source = &inputs[i]};
        locate_input(call, &pass->sources[i], &pins[i]);
    }
    for (int i = 0; i < count; i++) {
        if (pins[i].pinned) {
            inputs[i].memory =
                store_pin_for_job(call->engine.store, pins[i].pinned, headroom_for(call, &stream));
        }
        if (pass->sources[i].merged_length) {
            inputs[i].memory.layout = layout_dense(&pass->sources[i].whole);
        }
    }
    bool ok = !pass->product.field ||
              output_open(call, &pass->product, headroom_for(call, &stream), &sink, error);
    stream.sink = pass->product.field ? &sink : stream.sink;
    sink.part = pass->part;
    sink.parts = pass->part_count;
    ok = ok && await_room(call, &stream, error);
    if (ok) {
        const Headroom headroom = widened_for_halo(call, &stream, headroom_for(call, &stream));
        // The terms of a sum need not read all of a source, and parts would flood the cache.
        for (int i = 0; i < count && !pass->task.terms.count && !call->is_in_part; i++) {
            begin_caching(call, headroom, &pins[i]);
        }
        stream.room = room_for_slabs(call, &stream, headroom);
        ok = pipeline_run(&call->engine.pipeline, &stream, &call->tally, error);
    }
    for (int i = 0; i < count; i++) {
        unpin_input(call, &pins[i], ok);
    }
    if (!ok) {
        blame_only_file(pass, error);
    }
    return ok;
}

// The largest part of the same file that this pass or a later one reads, and that holds the source.
static const Source *enclosing_source(const Pass *pass, const Source *source) {
    const Source *largest = source;
    for (; pass; pass = pass->next) {
        const bool reads = (pass->task.compute || pass->parts.count) && !pass->is_skipped;
        for (int i = 0; reads && i < pass_source_count(pass); i++) {
            const Source *other = &pass->sources[i];
            Box within;
            if (other->file == source->file &&
                box_count(&other->selection.box) > box_count(&largest->selection.box) &&
                box_locate(&other->selection.box, &source->selection.box, &within)) {
                largest = other;
            }
        }
    }
    return largest;
}

static bool do_nothing(void *state, const Slab *slab, Error *error) {
    (void)state, (void)slab, (void)error;
    return true;
}

// This is done only if the source is small enough to wait for, and if there is room.
static bool preload(Call *call, const Source *source, Error *error) {
    const int64_t bytes = box_count(&source->selection.box) * dtype_size(source->dtype);
    const int64_t room = store_device_room(call->engine.store, ROOM_BY_DROPPING_CACHE);
    return reader_files(source->file)->too_fresh || bytes > min64(MOST_PRELOADED, room / 4) ||
           stream_pass(call,
                       &(Pass){.task.compute = do_nothing,
                               .sources = {*source},
                               .monitor = call_take_progress(call, 0)},
                       error);
}

bool fetch_ahead(Call *call, const Pass *pass, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < pass_source_count(pass); i++) {
        const Source *own = &pass->sources[i];
        if (own->file && !followed_keep(call, own, error)) {
            return false;
        }
        if (own->file && !followed_source(call, own).file) {
            continue;
        }
        const Source *whole = own->file ? enclosing_source(pass, own) : own;
        const bool is_main = whole != own || pass->product.field || !pass->next;
        ok = decompress_source(call, whole, is_main ? DECOMPRESSING_SHARE : 0, error) &&
             (whole == own || call->is_in_part || preload(call, whole, error));
    }
    return ok;
}
