// Storing one layer of chunks. Each thread cuts out a chunk, halves it for the next level,
// compresses it, and appends it to its shard.

#include "lib/format/zarr/internal.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/file/tree.h"

#include <blosc.h>
#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define LEVEL 1 // Higher levels take several times as long, and gain little on noisy data.
#define MOST_OPEN_SHARDS 16

typedef struct {
    RawArray file;
    _Atomic int64_t length;
    ShardEntry *index;
} Shard;

typedef struct {
    const ZarrOutput *output;
    int number; // of the level
    const ZarrLevel *level;
    int64_t slices, chunk_bytes;
    Shape files, chunks; // along y and x: the files of the layer, and the chunks of a file
    // The files that are being written.
    int64_t first_file, file_count;
    Shard shards[MOST_OPEN_SHARDS];
    _Atomic int64_t next_chunk;
} Layer;

typedef struct {
    char *chunk, *packed;
    size_t capacity;
    ZSTD_CCtx *zstd;
    struct libdeflate_compressor *deflater;
} Encoder;

bool zarr_cannot_write(const ZarrOutput *output, Error *error) {
    return FAIL_ERRNO(error, errno, "Cannot write %s", output->writer->place.destination.path.text);
}

// The part of a chunk that lies within the array.
typedef struct {
    int64_t y, x, height, width;
} Area;

static void cut_out(const Layer *layer, Area area, char *chunk) {
    const ZarrArray *array = &layer->level->array;
    const int64_t size = dtype_size(layer->output->dtype);
    if (layer->slices * area.height * area.width * size < layer->chunk_bytes) {
        memset(chunk, 0, (size_t)layer->chunk_bytes);
    }
    for (int64_t z = 0; z < layer->slices; z++) {
        for (int64_t y = 0; y < area.height; y++) {
            memcpy(chunk + (z * array->chunk.dims[2] + y) * array->chunk.dims[3] * size,
                   layer->level->layer +
                       ((z * array->shape.dims[2] + area.y + y) * array->shape.dims[3] + area.x) *
                           size,
                   (size_t)(area.width * size));
        }
    }
}

// Each makes a line of the next level from four lines. An odd last voxel stands for two.
typedef void (*Halver)(const char *const lines[4], int64_t width, void *to);

#define DEFINE_HALVER(name, Type, Sum, mean)                                                       \
    static void name(const char *const lines[4], int64_t width, void *restrict to) {               \
        typedef Type Element;                                                                      \
        const Element *a = (const Element *)lines[0];                                              \
        const Element *b = (const Element *)lines[1];                                              \
        const Element *c = (const Element *)lines[2];                                              \
        const Element *d = (const Element *)lines[3];                                              \
        for (int64_t x = 0; x < width - 1; x += 2) {                                               \
            const Sum sum = a[x] + a[x + 1] + b[x] + b[x + 1] + c[x] + c[x + 1] + d[x] + d[x + 1]; \
            ((Element *)to)[x / 2] = (Element)(mean);                                              \
        }                                                                                          \
        if (width % 2) {                                                                           \
            const Sum sum = 2 * (a[width - 1] + b[width - 1] + c[width - 1] + d[width - 1]);       \
            ((Element *)to)[width / 2] = (Element)(mean);                                          \
        }                                                                                          \
    }

DEFINE_HALVER(halve_float32, float, float, sum / 8)
DEFINE_HALVER(halve_uint8, uint8_t, int, (sum + 4) >> 3)
DEFINE_HALVER(halve_int8, int8_t, int, (sum + 4) >> 3)
DEFINE_HALVER(halve_uint16, uint16_t, int, (sum + 4) >> 3)
DEFINE_HALVER(halve_int16, int16_t, int, (sum + 4) >> 3)

// Integers of 32 bits are labels, whose mean would be another label.
static void pick_labels(const char *const lines[4], int64_t width, void *to) {
    for (int64_t x = 0; x < width; x += 2) {
        ((int32_t *)to)[x / 2] = ((const int32_t *)lines[0])[x];
    }
}

static void halve(const Layer *layer, Area area, const char *chunk) {
    static const Halver HALVERS[DTYPE_COUNT] = {
        [DTYPE_FLOAT32] = halve_float32, [DTYPE_UINT8] = halve_uint8, [DTYPE_INT8] = halve_int8,
        [DTYPE_UINT16] = halve_uint16,   [DTYPE_INT16] = halve_int16, [DTYPE_UINT32] = pick_labels,
        [DTYPE_INT32] = pick_labels};
    const ZarrLevel *next = layer->level + 1;
    const int64_t *sides = next->array.shape.dims;
    const int64_t size = dtype_size(layer->output->dtype);
    const int64_t row = layer->level->array.chunk.dims[3] * size;
    const int64_t slice = layer->level->array.chunk.dims[2] * row;
    for (int64_t z = 0; z < layer->slices; z += 2) {
        for (int64_t y = 0; y < area.height; y += 2) {
            const char *line = chunk + z * slice + y * row;
            const int64_t below = y + 1 < area.height ? row : 0;
            const int64_t behind = z + 1 < layer->slices ? slice : 0;
            HALVERS[layer->output->dtype](
                (const char *[]){line, line + below, line + behind, line + behind + below},
                area.width,
                next->layer +
                    (next->filled + (z / 2 * sides[2] + (area.y + y) / 2) * sides[3] + area.x / 2) *
                        size);
        }
    }
}

// Readers of version 2 know Zstandard only within Blosc. Gives the length, or 0 on failure.
static int64_t compress(const Layer *layer, const Encoder *encoder) {
    const ZarrOutput *output = layer->output;
    const size_t bytes = (size_t)layer->chunk_bytes;
    if (output->compression == COMPRESS_GZIP) {
        return (int64_t)libdeflate_gzip_compress(encoder->deflater, encoder->chunk, bytes,
                                                 encoder->packed, encoder->capacity);
    }
    if (output->version == 2) {
        return max64(blosc_compress_ctx(LEVEL, BLOSC_SHUFFLE, (size_t)dtype_size(output->dtype),
                                        bytes, encoder->chunk, encoder->packed, encoder->capacity,
                                        "zstd", 0, 1),
                     0);
    }
    const size_t length =
        ZSTD_compress2(encoder->zstd, encoder->packed, encoder->capacity, encoder->chunk, bytes);
    return ZSTD_isError(length) ? 0 : (int64_t)length;
}

static bool open_file(const Layer *layer, int64_t number, RawArray *file, Error *error) {
    const ZarrOutput *output = layer->output;
    const ZarrLevel *level = layer->level;
    const Shape place = zarr_cell(&layer->files, number);
    const Shape cell =
        own_axes(output, &(Shape){4,
                                  {level->time, level->first_slice / level->array.chunk.dims[1],
                                   place.dims[0], place.dims[1]}});
    const ShortText name =
        short_text("%d/%s", layer->number, zarr_file_name(&level->array, &cell).text);
    *file =
        (RawArray){output->writer->place.destination.path.text,
                   .descriptor = tree_create_file(output->writer->staged.descriptor, name.text)};
    return file->descriptor >= 0 || zarr_cannot_write(output, error);
}

static bool close_file(const Layer *layer, const RawArray *file, bool ok, Error *error) {
    ok = ok && (staged_end_slice(&layer->output->writer->staged, file->descriptor) ||
                zarr_cannot_write(layer->output, error));
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    return ok;
}

// Chunks that follow each other go to different files, so that threads seldom meet at one.
static bool store_chunk(Layer *layer, int64_t number, const Encoder *encoder, Error *error) {
    const ZarrArray *array = &layer->level->array;
    const int64_t which = number % layer->file_count;
    const Shape file = zarr_cell(&layer->files, layer->first_file + which);
    const Shape within = zarr_cell(&layer->chunks, number / layer->file_count);
    Area area = {file.dims[0] * array->shard.dims[2] + within.dims[0] * array->chunk.dims[2],
                 .x = file.dims[1] * array->shard.dims[3] + within.dims[1] * array->chunk.dims[3]};
    area.height = min64(array->chunk.dims[2], array->shape.dims[2] - area.y);
    area.width = min64(array->chunk.dims[3], array->shape.dims[3] - area.x);
    if (area.height <= 0 || area.width <= 0) {
        return true;
    }
    cut_out(layer, area, encoder->chunk);
    if (layer->number + 1 < layer->output->level_count) {
        halve(layer, area, encoder->chunk);
    }
    const char *bytes = layer->output->compression ? encoder->packed : encoder->chunk;
    const int64_t length =
        layer->output->compression ? compress(layer, encoder) : layer->chunk_bytes;
    if (length == 0) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "The system has no memory to compress with.");
    }
    if (!array->is_sharded) {
        RawArray own;
        const bool ok =
            open_file(layer, which, &own, error) && write_exactly(&own, bytes, length, 0, error);
        return close_file(layer, &own, ok, error);
    }
    Shard *shard = &layer->shards[which];
    const int64_t offset = atomic_fetch_add(&shard->length, length);
    shard->index[number / layer->file_count] = (ShardEntry){(uint64_t)offset, (uint64_t)length};
    return write_exactly(&shard->file, bytes, length, offset, error);
}

static bool run_thread(void *context, int64_t first, int64_t end, Error *error) {
    (void)first, (void)end;
    Layer *layer = context;
    const int64_t capacity = layer->chunk_bytes + layer->chunk_bytes / 8 + KIB;
    Encoder encoder = {allocate_pages(layer->chunk_bytes + capacity, error),
                       .capacity = (size_t)capacity, ZSTD_createCCtx(),
                       libdeflate_alloc_compressor(LEVEL)};
    bool ok = (encoder.chunk && encoder.zstd && encoder.deflater) ||
              FAIL(error, ERROR_OUT_OF_MEMORY, "The system has no memory to compress with.");
    if (ok) {
        encoder.packed = encoder.chunk + layer->chunk_bytes;
        ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_checksumFlag, 1);
    }
    for (int64_t number = 0;
         ok && (number = layer->next_chunk++) < layer->file_count * shape_count(&layer->chunks);) {
        ok = store_chunk(layer, number, &encoder, error);
    }
    ZSTD_freeCCtx(encoder.zstd);
    libdeflate_free_compressor(encoder.deflater);
    free(encoder.chunk);
    return ok;
}

static bool store_chunks(Layer *layer, Error *error) {
    layer->next_chunk = 0;
    return parallel_compute(layer->file_count * shape_count(&layer->chunks), 1, run_thread, layer,
                            error);
}

// A shard ends with its index, and that with a checksum.
static bool store_shards(Layer *layer, Error *error) {
    const int64_t bytes = shape_count(&layer->chunks) * (int64_t)sizeof(ShardEntry);
    int opened = 0;
    bool ok = true;
    while (ok && opened < layer->file_count) {
        Shard *shard = &layer->shards[opened];
        shard->length = 0;
        shard->index = NULL;
        ok = open_file(layer, layer->first_file + opened++, &shard->file, error) &&
             (shard->index = allocate(bytes, 1, error));
        if (ok) {
            memset(shard->index, 0xff, (size_t)bytes);
        }
    }
    ok = ok && store_chunks(layer, error);
    for (Shard *shard = layer->shards; shard < layer->shards + opened; shard++) {
        const uint32_t checksum = ok ? zarr_checksum(shard->index, bytes) : 0;
        ok = ok && write_exactly(&shard->file, shard->index, bytes, shard->length, error) &&
             write_exactly(&shard->file, &checksum, sizeof checksum, shard->length + bytes, error);
        ok = close_file(layer, &shard->file, ok, error);
        free(shard->index);
    }
    return ok;
}

bool zarr_store_layer(const ZarrOutput *output, int level, Error *error) {
    const ZarrArray *array = &output->levels[level].array;
    const Shape files = zarr_grid(&array->shape, &array->shard);
    const Shape chunks = zarr_grid(&array->shard, &array->chunk);
    Layer layer = {output,
                   level,
                   &output->levels[level],
                   output->levels[level].filled / (array->shape.dims[2] * array->shape.dims[3]),
                   shape_count(&array->chunk) * dtype_size(output->dtype),
                   {2, {files.dims[2], files.dims[3]}},
                   {2, {chunks.dims[2], chunks.dims[3]}},
                   .file_count = files.dims[2] * files.dims[3]};
    if (!array->is_sharded) {
        return store_chunks(&layer, error);
    }
    bool ok = true;
    for (; ok && layer.first_file < shape_count(&layer.files);
         layer.first_file += MOST_OPEN_SHARDS) {
        layer.file_count = min64(shape_count(&layer.files) - layer.first_file, MOST_OPEN_SHARDS);
        ok = store_shards(&layer, error);
    }
    return ok;
}
