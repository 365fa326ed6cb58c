// Reading a Zarr array's chunks, in several threads.

#include "lib/format/zarr/internal.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/codec/codecs.h"
#include "lib/format/cursor.h"
#include "lib/format/tiles.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ZSTD_FILTER 32015
#define CHECKSUM_BYTES 4

typedef struct {
    const Reader *reader;
    const ZarrArray *array;
    Cursor *cursor;
    Tiling tiling;
    int64_t chunk_bytes, capacity; // Compression makes noisy data larger.
} Reading;

// The file that a thread has open.
typedef struct {
    int stamp; // 0 for none
    RawArray file;
    int64_t bytes;
    ShardEntry *index;
} OpenShard;

static bool refuse(const OpenShard *shard, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE, "%s is damaged or cut short. Copy the store again.",
                shard->file.path);
}

static void close_shard(OpenShard *shard) {
    if (shard->stamp && shard->file.descriptor >= 0) {
        close(shard->file.descriptor);
    }
    free(shard->index);
    *shard = (OpenShard){0};
}

static bool has_checksum(const void *bytes, int64_t count) {
    uint32_t stated = 0;
    memcpy(&stated, (const char *)bytes + count, sizeof stated);
    return stated == zarr_checksum(bytes, count);
}

static bool open_shard(const Reading *reading, int number, OpenShard *shard, Error *error) {
    const ZarrArray *array = reading->array;
    const Stamp *stamp = &reading->reader->stamps.items[number];
    close_shard(shard);
    *shard = (OpenShard){number,
                         {stamp->path, .descriptor = open_to_read(stamp->path, error)},
                         .bytes = stamp->status.st_size};
    if (shard->file.descriptor < 0 || !array->is_sharded) {
        return shard->file.descriptor >= 0;
    }
    const int64_t entries =
        shape_count(&array->shard) / shape_count(&array->chunk) * (int64_t)sizeof(ShardEntry);
    const int64_t bytes = entries + (array->has_index_checksum ? CHECKSUM_BYTES : 0);
    return (bytes <= shard->bytes || refuse(shard, error)) &&
           (shard->index = allocate(bytes, 1, error)) &&
           read_exactly(&shard->file, shard->index, bytes,
                        array->has_index_first ? 0 : shard->bytes - bytes, error) &&
           (!array->has_index_checksum || has_checksum(shard->index, entries) ||
            refuse(shard, error));
}

static bool locate(const Reading *reading, const Tile *tile, OpenShard *shard, ShardEntry *entry,
                   Error *error) {
    const ZarrArray *array = reading->array;
    const Shape files = zarr_grid(&array->shape, &array->shard);
    const Shape chunks = zarr_grid(&array->shard, &array->chunk);
    Shape file = files;
    Shape chunk = chunks;
    for (int axis = 0; axis < files.ndim; axis++) {
        file.dims[axis] = tile->origin.dims[axis] / array->shard.dims[axis];
        chunk.dims[axis] =
            tile->origin.dims[axis] % array->shard.dims[axis] / array->chunk.dims[axis];
    }
    const int stamp =
        ((const ZarrInput *)reading->reader->state)->stamps[zarr_cell_number(&files, &file)];
    if (stamp && stamp != shard->stamp && !open_shard(reading, stamp, shard, error)) {
        return false;
    }
    *entry = !stamp         ? (ShardEntry){NO_CHUNK, NO_CHUNK}
             : shard->index ? shard->index[zarr_cell_number(&chunks, &chunk)]
                            : (ShardEntry){0, (uint64_t)shard->bytes};
    return (entry->offset == NO_CHUNK && entry->bytes == NO_CHUNK) ||
           (entry->offset <= (uint64_t)shard->bytes &&
            entry->bytes <= (uint64_t)reading->capacity) ||
           refuse(shard, error);
}

static int64_t decode_gzip_file(const Decoding *chunk) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t bytes = 0;
    const bool ok =
        inflater && libdeflate_gzip_decompress(inflater, chunk->from, (size_t)chunk->bytes,
                                               chunk->to, (size_t)chunk->capacity, &bytes) == 0;
    libdeflate_free_decompressor(inflater);
    return ok ? (int64_t)bytes : -1;
}

// The stages alternate between the halves of `room`. Gives NULL if the chunk is damaged.
static const uint8_t *decode(const Reading *reading, uint8_t *room, int64_t bytes) {
    uint8_t *from = room;
    for (int i = reading->array->codec_count - 1; i >= 0 && bytes >= 0; i--) {
        const ZarrCodec codec = reading->array->codecs[i];
        if (codec == ZARR_CRC32C) {
            bytes = bytes >= CHECKSUM_BYTES && has_checksum(from, bytes - CHECKSUM_BYTES)
                        ? bytes - CHECKSUM_BYTES
                        : -1;
            continue;
        }
        const Decoding stage = {from, bytes, from == room ? room + reading->capacity : room,
                                .capacity = reading->capacity};
        bytes = (codec == ZARR_GZIP    ? decode_gzip_file
                 : codec == ZARR_ZLIB  ? decode_gzip
                 : codec == ZARR_BLOSC ? decode_blosc
                                       : codec_find(ZSTD_FILTER)->decode)(&stage);
        from = stage.to;
    }
    return bytes == reading->chunk_bytes ? from : NULL;
}

static bool read_chunk(const Reading *reading, const Tile *tile, OpenShard *shard, uint8_t *room,
                       Error *error) {
    const int size = reading->array->stored.size;
    ShardEntry entry;
    if (!locate(reading, tile, shard, &entry, error)) {
        return false;
    }
    const uint8_t *elements = room;
    for (int64_t at = 0; entry.offset == NO_CHUNK && at < reading->chunk_bytes; at += size) {
        memcpy(room + at, reading->array->fill, (size_t)size);
    }
    return (entry.offset == NO_CHUNK ||
            (read_exactly(&shard->file, room, (int64_t)entry.bytes, (int64_t)entry.offset, error) &&
             ((elements = decode(reading, room, (int64_t)entry.bytes)) || refuse(shard, error)))) &&
           tile_copy_out(&reading->tiling, tile, elements, error);
}

static bool read_chunks(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    Cursor own = {0};
    OpenShard shard = {0};
    uint8_t *room =
        cursor_room(cursor_for_part(reading->cursor, first, &own), 2 * reading->capacity, error);
    bool ok = room != NULL;
    for (int64_t index = first; ok && index < end; index++) {
        const Tile tile = tile_at(&reading->tiling, index);
        ok = read_chunk(reading, &tile, &shard, room, error);
    }
    close_shard(&shard);
    cursor_clear(&own);
    return ok;
}

// A caller with a cursor is already one of many threads.
bool zarr_read(const Reader *reader, Cursor *cursor, const Box *box, void *dense, Error *error) {
    const ZarrArray *array = &((const ZarrInput *)reader->state)->array;
    const int64_t bytes = reader_chunk_bytes(reader);
    Reading reading = {reader, array,
                       cursor, {array->chunk, array->stored, *box, dense},
                       bytes,  round_up(bytes + bytes / 2, 16) + 4 * KIB};
    const int64_t count = tiles_count(&reading.tiling);
    return parallel_compute(count, cursor ? count : 256 * KIB / bytes, read_chunks, &reading,
                            error);
}
