#include "server/engine/followed.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "server/engine/intermediate.h"

#include <stdlib.h>

typedef struct KeptFrames {
    uint64_t first;        // the identity of the first frame
    Intermediate elements; // with room for more frames; without an array if there was no room
    uint64_t *identities;
    int64_t count;
    int64_t stored; // the most frames that the file has had
    struct KeptFrames *next;
} KeptFrames;

static KeptFrames *find_kept(const Call *call, const Reader *file) {
    const uint64_t first = call->followed && file && shape_count(&reader_info(file)->shape) > 0
                               ? reader_frame_identity(file, 0)
                               : 0;
    KeptFrames *kept = first ? call->followed->kept : NULL;
    while (kept && kept->first != first) {
        kept = kept->next;
    }
    return kept;
}

static int64_t frames_in_common(const KeptFrames *kept, const Reader *file) {
    const int64_t most = min64(kept->count, reader_info(file)->shape.dims[0]);
    int64_t count = 0;
    while (count < most && kept->identities[count] == reader_frame_identity(file, count)) {
        count++;
    }
    return count;
}

Source followed_source(const Call *call, const Source *source) {
    KeptFrames *kept = find_kept(call, source->file);
    Source copied = *source;
    if (kept && kept->elements.array &&
        frames_in_common(kept, source->file) == reader_info(source->file)->shape.dims[0]) {
        copied.file = NULL;
        copied.intermediate = &kept->elements;
    }
    return copied;
}

// `from` is contiguous.
static bool copy_between(const Call *call, const Tensor *to, const Tensor *from, Error *error) {
    const Pipeline *pipeline = &call->engine.pipeline;
    const bool ok = (!to->buffer || !from->buffer || tensor_copy(to, from, NULL, error)) &&
                    device_finish(pipeline->device, error);
    turn_leave();
    return ok && ((to->buffer && from->buffer) ||
                  channel_copy(to->buffer ? pipeline->up : pipeline->down, to, from, error));
}

// Leaves no array if there is no room.
static bool make_room(Call *call, KeptFrames *kept, const ReaderInfo *info, Error *error) {
    const int64_t needed = info->shape.dims[0];
    const int64_t planned = max64(info->planned, call->followed->cut.planned_views);
    Intermediate larger = {info->dtype, .shape = info->shape};
    larger.shape.dims[0] = !info->is_growing                      ? needed
                           : planned >= needed && kept->count > 0 ? planned
                                                                  : 2 * needed;
    uint64_t *identities =
        reallocarray(kept->identities, (size_t)larger.shape.dims[0], sizeof *identities);
    kept->identities = identities ? identities : kept->identities;
    if (identities && shape_check(&larger.shape, &(Error){0})) {
        larger.array = store_create_temporary(call->engine.store, larger.dtype, &larger.shape);
    }
    bool ok = true;
    kept->count = larger.array ? kept->count : 0;
    turn_take(); // The scheduler then knows that this job holds memory.
    if (kept->count > 0) {
        const Tensor ends[] = {array_tensor(larger.array), array_tensor(kept->elements.array)};
        const Tensor to = tensor_narrow(&ends[0], 0, range_of(0, kept->count));
        const Tensor from = tensor_narrow(&ends[1], 0, range_of(0, kept->count));
        ok = copy_between(call, &to, &from, error);
    }
    intermediate_free(call, &kept->elements);
    kept->elements = larger;
    kept->count = ok ? kept->count : 0;
    return ok;
}

typedef struct {
    const Call *call;
    const Reader *file;
    Box box;
} NewFrames;

static bool read_piece(void *context, const Pieces *piece, void *host, Error *error) {
    const NewFrames *frames = context;
    const Box box = box_narrow(&frames->box, &piece->box);
    return monitor_step(&frames->call->monitor, 0, error) &&
           reader_read(frames->file, &box, host, error);
}

static bool read_new_frames(Call *call, KeptFrames *kept, const Reader *file, Error *error) {
    const double start = system_seconds();
    NewFrames frames = {call, file, box_all(&reader_info(file)->shape)};
    const int64_t end = frames.box.ranges[0].count;
    frames.box.ranges[0] = range_of(kept->count, end - kept->count);
    const Tensor whole = array_tensor(kept->elements.array);
    const Tensor to = tensor_narrow(&whole, 0, frames.box.ranges[0]);
    turn_leave();
    bool ok =
        !to.buffer || channel_upload(call->engine.pipeline.up, &to, read_piece, &frames, error);
    const int64_t size = dtype_size(to.dtype);
    for (Pieces piece = pieces_of(&to.layout.shape, 64 * MIB / size);
         ok && !to.buffer && pieces_next(&piece);) {
        ok = read_piece(&frames, &piece, (char *)to.host + (to.layout.offset + piece.first) * size,
                        error);
    }
    for (; ok && kept->count < end; kept->count++) {
        kept->identities[kept->count] = reader_frame_identity(file, kept->count);
    }
    tally_add(&call->tally,
              (Tally){.read_s = system_seconds() - start,
                      .bytes_read = reader_stored_bytes(file, box_count(&frames.box))});
    return ok;
}

bool followed_keep(Call *call, const Source *source, Error *error) {
    const Reader *file = source->file;
    const ReaderInfo *info = reader_info(file);
    if (!call->followed || shape_count(&info->shape) == 0 || !reader_frame_identity(file, 0)) {
        return true;
    }
    KeptFrames *kept = find_kept(call, file);
    if (!kept) {
        if (!(kept = allocate(1, sizeof *kept, error))) {
            return false;
        }
        *kept = (KeptFrames){reader_frame_identity(file, 0), .next = call->followed->kept};
        call->followed->kept = kept;
    }
    // A file that has shrunk was begun anew.
    kept->count = reader_stored_frames(file) < kept->stored ? 0 : kept->count;
    kept->stored = reader_stored_frames(file);
    const int64_t common = frames_in_common(kept, file);
    if (common == info->shape.dims[0]) {
        return true;
    }
    kept->count = common;
    return ((info->shape.dims[0] <= kept->elements.shape.dims[0] ||
             make_room(call, kept, info, error)) &&
            (!kept->elements.array || read_new_frames(call, kept, file, error))) ||
           BLAME(error, source->field);
}

void followed_free(Call *call, Followed *followed) {
    while (followed && followed->kept) {
        KeptFrames *kept = followed->kept;
        followed->kept = kept->next;
        intermediate_free(call, &kept->elements);
        free(kept->identities);
        free(kept);
    }
    free(followed);
}

bool followed_publish(Call *call, const Tensor *values, const char *name, Error *error) {
    Store *store = call->engine.store;
    Array *array = store_create(store, values->dtype, &values->layout.shape,
                                (Headroom){store_ample_headroom(store), 0}, error);
    if (!array) {
        return false;
    }
    const Tensor to = array_tensor(array);
    const bool ok = copy_between(call, &to, values, error) &&
                    publish_unless_promised(store, array, name, error);
    store_unpin(store, array);
    store_release(store, array);
    return ok;
}
