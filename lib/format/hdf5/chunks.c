// Reading a chunked dataset in several threads. HDF5 only fetches the chunks, or says where they
// lie.

#include "lib/format/hdf5/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"
#include "lib/base/parallel.h"

#include <stdlib.h>

#define LEAST_SEGMENT_BYTES (64 * KIB) // Smaller chunks are read sooner than they are listed.

bool hdf5_find_codecs(hid_t creation, Filters *filters) {
    *filters = (Filters){.count = H5Pget_nfilters(creation)};
    bool found = filters->count > 0 && filters->count <= MOST_FILTERS;
    for (int i = 0; found && i < filters->count; i++) {
        size_t count = MOST_CODEC_SETTINGS;
        filters->codecs[i] = codec_find(H5Pget_filter2(creation, (unsigned)i, NULL, &count,
                                                       filters->settings[i], 0, NULL, NULL));
        found = filters->codecs[i] != NULL;
    }
    unsigned options = 0;
    return found && H5Pget_chunk_opts(creation, &options) >= 0 && options == 0;
}

typedef struct {
    const Reader *file;
    Cursor *cursor;
    Tiling tiling;
    int64_t chunk_bytes;
    int64_t capacity; // for a chunk at any stage; compression makes noisy data larger
} Reading;

bool hdf5_refuse_chunk(const Reader *file, const Tile *tile, const char *cause, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "Cannot read %s in %s: its chunk at %s is damaged (%s). Copy the file again.",
                file->info.dataset, file->info.path.text, shape_text(&tile->origin).text, cause);
}

// A chunk's bytes at some stage.
typedef struct {
    uint8_t *bytes;
    int64_t count;
    uint32_t skipped; // a bit for each filter that the writer left out
} Chunk;

// The stages alternate between the halves of `room`. The last stage writes to `target`, the chunk's
// place in the output, unless that is NULL.
static bool decode_chunk(const Reading *reading, const Tile *tile, Chunk chunk, uint8_t *room,
                         uint8_t *target, Error *error) {
    const Filters *filters = &hdf5_of(reading->file)->filters;
    const int last = __builtin_ctz(~chunk.skipped | 1U << MOST_FILTERS);
    for (int i = filters->count - 1; i >= 0; i--) {
        if (chunk.skipped >> i & 1) {
            continue;
        }
        uint8_t *other_half = chunk.bytes == room ? room + reading->capacity : room;
        Decoding stage = {chunk.bytes, chunk.count, other_half, reading->capacity,
                          filters->settings[i]};
        if (i == last && target && chunk.bytes != target) {
            stage.to = target;
            stage.capacity = reading->chunk_bytes;
        }
        chunk.bytes = stage.to;
        chunk.count = filters->codecs[i]->decode(&stage);
        if (chunk.count < 0) {
            return hdf5_refuse_chunk(reading->file, tile, filters->codecs[i]->name, error);
        }
    }
    return chunk.count == reading->chunk_bytes
               ? tile_copy_out(&reading->tiling, tile, chunk.bytes, error)
               : hdf5_refuse_chunk(reading->file, tile, "wrong length", error);
}

static bool read_chunk(const Reading *reading, const Tile *tile, uint8_t *room, Error *error) {
    const Hdf5Dims origin = hdf5_dims(&tile->origin);
    const hid_t dataset = hdf5_of(reading->file)->dataset;
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(dataset, origin.values, &stored) < 0 || stored == 0 ||
        stored > (hsize_t)reading->capacity) {
        return hdf5_refuse_chunk(reading->file, tile, hdf5_cause().text, error);
    }
    // With two stages, reading into the target first needs only one half of `room`.
    uint8_t *target = tile_target(&reading->tiling, tile);
    const bool starts_in_target = target && hdf5_of(reading->file)->filters.count == 2 &&
                                  stored <= (hsize_t)reading->chunk_bytes;
    Chunk chunk = {starts_in_target ? target : room, (int64_t)stored, 0};
    return H5Dread_chunk(dataset, H5P_DEFAULT, origin.values, &chunk.skipped, chunk.bytes) >= 0
               ? decode_chunk(reading, tile, chunk, room, target, error)
               : hdf5_refuse_chunk(reading->file, tile, hdf5_cause().text, error);
}

static bool read_chunks(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    hdf5_quiet();
    Cursor own = {0};
    uint8_t *room =
        cursor_room(cursor_for_part(reading->cursor, first, &own), 2 * reading->capacity, error);
    bool ok = room != NULL;
    for (int64_t index = first; ok && index < end; index++) {
        const Tile tile = tile_at(&reading->tiling, index);
        ok = read_chunk(reading, &tile, room, error);
    }
    cursor_clear(&own);
    return ok;
}

bool hdf5_chunks_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                      Error *error) {
    Reading reading = {file, cursor, .tiling = {file->chunk, file->raw.stored, *box, dense}};
    reading.chunk_bytes = reader_chunk_bytes(file);
    reading.capacity = 2 * reading.chunk_bytes + 4 * KIB;
    return parallel_compute(tiles_count(&reading.tiling), 256 * KIB / reading.chunk_bytes,
                            read_chunks, &reading, error);
}

bool hdf5_chunk_segments(const Reader *file, Segments *segments) {
    const Hdf5Dataset *hdf5 = hdf5_of(file);
    const int64_t length = file->info.shape.dims[0];
    const int64_t frames = hdf5->plain_chunk.dims[0];
    Shape whole_frames = file->info.shape;
    whole_frames.dims[0] = frames;
    Error unused;
    if (!shape_equal(&whole_frames, &hdf5->plain_chunk) || !shape_check(&whole_frames, &unused)) {
        return false;
    }
    const int64_t bytes = shape_count(&whole_frames) * file->raw.stored.size;
    void *room = bytes >= LEAST_SEGMENT_BYTES ? malloc((size_t)bytes) : NULL;
    bool ok = room != NULL;
    for (Shape origin = {.ndim = whole_frames.ndim}; ok && origin.dims[0] < length;
         origin.dims[0] += frames) {
        const int64_t first = origin.dims[0];
        hsize_t stored = 0;
        heartbeat();
        H5Dget_chunk_storage_size(hdf5->dataset, hdf5_dims(&origin).values, &stored);
        const int64_t offset =
            stored == (hsize_t)bytes ? hdf5_locate_chunk(hdf5->dataset, &origin, room) : -1;
        ok = offset >= 0 &&
             segments_append(segments, (Segment){hdf5->holder.text, offset, file->raw.stored, first,
                                                 min64(frames, length - first)});
    }
    free(room);
    return ok;
}
