// What the metadata of a Zarr array say, in version 2 or 3 of that format.
#pragma once

#include "lib/array/stored_type.h"
#include "lib/json/json.h"

#define MOST_ZARR_CODECS 3
#define MOST_ZARR_FILES 1000000
#define NO_CHUNK UINT64_MAX // in a shard's index

typedef enum { ZARR_GZIP, ZARR_ZLIB, ZARR_ZSTD, ZARR_BLOSC, ZARR_CRC32C } ZarrCodec;

typedef struct {
    uint64_t offset, bytes;
} ShardEntry;

typedef struct {
    Shape shape;
    Shape shard; // What one file holds. Without sharding, this is one chunk.
    Shape chunk;
    StoredType stored;
    char fill[16]; // one element, as stored
    bool is_sharded, has_index_first, has_index_checksum;
    int codec_count;
    ZarrCodec codecs[MOST_ZARR_CODECS]; // in the order of encoding
    bool has_prefix;                    // A file's name starts with "c".
    char separator;
} ZarrArray;

// `path` is for messages.
bool zarr_array_parse(const cJSON *metadata, const char *path, ZarrArray *array, Error *error);
// How many parts of this size lie along each axis of a shape.
Shape zarr_grid(const Shape *shape, const Shape *part);
// The indices of a cell from its number in C order, and the reverse.
Shape zarr_cell(const Shape *grid, int64_t number);
int64_t zarr_cell_number(const Shape *grid, const Shape *cell);
// The path of a shard or chunk within the array's folder.
ShortText zarr_file_name(const ZarrArray *array, const Shape *cell);
uint32_t zarr_checksum(const void *bytes, int64_t count);
