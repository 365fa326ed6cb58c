#include "lib/format/zarr/array.h"

#include "lib/base/numbers.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_CHUNK GIB
#define MOST_IN_A_SHARD (4 * MIB)

Shape zarr_grid(const Shape *shape, const Shape *part) {
    Shape grid = *shape;
    for (int axis = 0; axis < grid.ndim; axis++) {
        grid.dims[axis] = divide_up(shape->dims[axis], part->dims[axis]);
    }
    return grid;
}

Shape zarr_cell(const Shape *grid, int64_t number) {
    Shape cell = *grid;
    for (int axis = grid->ndim - 1; axis >= 0; axis--) {
        cell.dims[axis] = number % grid->dims[axis];
        number /= grid->dims[axis];
    }
    return cell;
}

int64_t zarr_cell_number(const Shape *grid, const Shape *cell) {
    int64_t number = 0;
    for (int axis = 0; axis < grid->ndim; axis++) {
        number = number * grid->dims[axis] + cell->dims[axis];
    }
    return number;
}

ShortText zarr_file_name(const ZarrArray *array, const Shape *cell) {
    ShortText name = short_text("%s", array->has_prefix ? "c" : "");
    for (int axis = 0; axis < cell->ndim; axis++) {
        text_append(name.text, sizeof name.text, "%.*s%" PRId64, name.text[0] != '\0',
                    &array->separator, cell->dims[axis]);
    }
    return name;
}

uint32_t zarr_checksum(const void *bytes, int64_t count) {
    return ~crc32_iscsi((unsigned char *)bytes, (int)count, UINT32_MAX);
}

static bool parse_shape(const cJSON *list, int least, Shape *shape) {
    *shape = (Shape){0};
    JSON_EACH(item, list) {
        const double length = cJSON_GetNumberValue(item);
        if (shape->ndim == MAX_DIMS || !(length >= least && length <= (double)MAX_ELEMENTS) ||
            length != floor(length)) {
            return false;
        }
        shape->dims[shape->ndim++] = (int64_t)length;
    }
    return shape->ndim > 0 && shape_check(shape, &(Error){0});
}

// Version 2 writes "<u2", and version 3 "uint16".
static StoredType parse_type(const char *name) {
    if (!name || strlen(name) < 3) {
        return (StoredType){0};
    }
    const bool is_short = strchr("<>|", name[0]) != NULL;
    const int64_t number = clamp64(strtol(name + strcspn(name, "0123456789"), NULL, 10), 0, 128);
    const StoredType type = {name[is_short], (int)(is_short ? number : number / 8),
                             .big_endian = name[0] == '>'};
    return strcmp(name, "bool") == 0 ? (StoredType){'b', .size = 1} : type;
}

// A complex fill value counts as 0.
static void parse_fill(const cJSON *fill, ZarrArray *array) {
    const StoredType type = array->stored;
    const double value = cJSON_IsString(fill)   ? strtod(fill->valuestring, NULL)
                         : cJSON_IsNumber(fill) ? fill->valuedouble
                                                : cJSON_IsTrue(fill);
    const float single = fabs(value) > 3e38 ? (float)(value * INFINITY) : (float)value;
    uint64_t bits = fabs(value) < 9e18 ? (uint64_t)(int64_t)value : 0;
    if (type.kind == 'f' && type.size > 2) {
        memcpy(&bits, type.size == 4 ? (const void *)&single : &value, (size_t)type.size);
    } else if (type.kind == 'f' || type.kind == 'c') {
        bits = isnan(value) && type.kind == 'f' ? 0x7e00 : 0;
    }
    bits =
        type.big_endian && type.size <= 8 ? __builtin_bswap64(bits) >> (64 - 8 * type.size) : bits;
    memcpy(array->fill, &bits, sizeof bits);
}

static bool refuse_codec(const char *path, const char *name, Error *error) {
    return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "%s is stored with \"%.60s\", which tomod cannot undo. Save it in C order, with "
                "zstd, Blosc or gzip and no filters.",
                path, name ? name : "");
}

static bool add_codec(ZarrArray *array, const char *name, const char *path, Error *error) {
    static const char *const NAMES[] = {"gzip", "zlib", "zstd", "blosc", "crc32c"};
    for (size_t i = 0; name && i < COUNT_OF(NAMES) && array->codec_count < MOST_ZARR_CODECS; i++) {
        if (strcmp(name, NAMES[i]) == 0) {
            array->codecs[array->codec_count++] = (ZarrCodec)i;
            return true;
        }
    }
    return refuse_codec(path, name, error);
}

static bool parse_version_2(const cJSON *metadata, const char *path, ZarrArray *array,
                            Error *error) {
    const cJSON *compressor = json_get(metadata, "compressor");
    const cJSON *filter = json_first(json_get(metadata, "filters"));
    array->stored = parse_type(json_text(metadata, "dtype"));
    array->separator = json_is_text(metadata, "dimension_separator", "/") ? '/' : '.';
    if (filter || json_is_text(metadata, "order", "F")) {
        return refuse_codec(path, filter ? json_text(filter, "id") : "order F", error);
    }
    return !compressor || add_codec(array, json_text(compressor, "id"), path, error);
}

// Gives the settings of the sharding, or NULL if there is none that tomod can read.
static const cJSON *parse_sharding(const cJSON *codecs, ZarrArray *array) {
    const cJSON *codec = json_first(codecs);
    const cJSON *settings = json_get(codec, "configuration");
    if (!json_is_text(codec, "name", "sharding_indexed") || codec->next) {
        return NULL;
    }
    JSON_EACH(step, json_get(settings, "index_codecs")) {
        const bool is_checksum = json_is_text(step, "name", "crc32c");
        array->has_index_checksum |= is_checksum;
        if (!is_checksum && !json_is_text(json_get(step, "configuration"), "endian", "little")) {
            return NULL;
        }
    }
    array->is_sharded = true;
    array->has_index_first = json_is_text(settings, "index_location", "start");
    return settings;
}

static bool parse_version_3(const cJSON *metadata, const cJSON *sharding, const char *path,
                            ZarrArray *array, Error *error) {
    const cJSON *keys = json_get(metadata, "chunk_key_encoding");
    const char *separator = json_text(json_get(keys, "configuration"), "separator");
    const cJSON *transformer = json_first(json_get(metadata, "storage_transformers"));
    array->stored = parse_type(json_text(metadata, "data_type"));
    array->has_prefix = !json_is_text(keys, "name", "v2");
    array->separator = (separator ? separator[0] == '/' : array->has_prefix) ? '/' : '.';
    JSON_EACH(codec, json_get(sharding ? sharding : metadata, "codecs")) {
        if (json_is_text(codec, "name", "bytes")) {
            array->stored.big_endian =
                json_is_text(json_get(codec, "configuration"), "endian", "big");
        } else if (!add_codec(array, json_text(codec, "name"), path, error)) {
            return false;
        }
    }
    return !transformer || refuse_codec(path, json_text(transformer, "name"), error);
}

static bool parse_shapes(const cJSON *metadata, const cJSON *sharding, ZarrArray *array) {
    const cJSON *grid =
        json_get(json_get(json_get(metadata, "chunk_grid"), "configuration"), "chunk_shape");
    grid = grid ? grid : json_get(metadata, "chunks");
    bool ok = parse_shape(json_get(metadata, "shape"), 0, &array->shape) &&
              parse_shape(grid, 1, &array->shard) &&
              parse_shape(sharding ? json_get(sharding, "chunk_shape") : grid, 1, &array->chunk) &&
              array->shard.ndim == array->shape.ndim && array->chunk.ndim == array->shape.ndim;
    for (int axis = 0; ok && axis < array->shape.ndim; axis++) {
        ok = array->shard.dims[axis] % array->chunk.dims[axis] == 0;
    }
    return ok;
}

bool zarr_array_parse(const cJSON *metadata, const char *path, ZarrArray *array, Error *error) {
    *array = (ZarrArray){0};
    const double version = json_number(metadata, "zarr_format");
    const cJSON *sharding = parse_sharding(json_get(metadata, "codecs"), array);
    DType dtype = DTYPE_FLOAT32;
    if ((version != 2 && version != 3) || !parse_shapes(metadata, sharding, array)) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%s is damaged: it describes no array of Zarr 2 or 3 with regular chunks.",
                    path);
    }
    if (!(version == 2 ? parse_version_2(metadata, path, array, error)
                       : parse_version_3(metadata, sharding, path, array, error))) {
        return false;
    }
    if (!stored_type_dtype(array->stored, &dtype)) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s is not an array of numbers that tomod reads.", path);
    }
    parse_fill(json_get(metadata, "fill_value"), array);
    const Shape files = zarr_grid(&array->shape, &array->shard);
    return (shape_count(&array->chunk) * array->stored.size <= LARGEST_CHUNK &&
            shape_count(&array->shard) / shape_count(&array->chunk) <= MOST_IN_A_SHARD &&
            shape_count(&files) <= MOST_ZARR_FILES) ||
           FAIL(error, ERROR_TOO_LARGE,
                "%s has chunks of %s. tomod reads chunks of up to 1 GiB, in up to %d files.", path,
                shape_text(&array->chunk).text, MOST_ZARR_FILES);
}
