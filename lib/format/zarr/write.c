// Writing an OME-Zarr image whose elements arrive in C order. Each level gathers one layer of
// chunks. A full layer is stored, and halved into the next level's.

#include "lib/format/zarr/internal.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_SIDE 64
#define LARGEST_CHUNK_SIDE 512 // of the chunks of a thin layer
#define SHARD_SIDE 1024
#define COARSEST_SIDE 128
#define BUDGET_PART 3

// A chunk's sides are even, so that it halves by itself.
static ZarrArray lay_out_level(const ZarrOutput *self, const Shape *shape, int64_t depth) {
    ZarrArray array = {*shape, .chunk = {4, {1, 1}}, .is_sharded = self->version == 3,
                       .has_prefix = self->version == 3, .separator = '/'};
    array.chunk.dims[1] = shape->dims[1] > 1 ? min64(depth, round_up(shape->dims[1], 2)) : 1;
    int64_t side = CHUNK_SIDE;
    while (side < LARGEST_CHUNK_SIDE &&
           2 * side * side * array.chunk.dims[1] <= (int64_t)CHUNK_SIDE * CHUNK_SIDE * CHUNK_SIDE) {
        side *= 2;
    }
    array.shard = array.chunk;
    for (int axis = 2; axis < 4; axis++) {
        const int64_t own = array.chunk.dims[axis] = min64(side, round_up(shape->dims[axis], 2));
        array.shard.dims[axis] =
            array.is_sharded ? round_up(min64(shape->dims[axis], SHARD_SIDE), own) : own;
    }
    return array;
}

static int64_t layer_count(const ZarrArray *array) {
    return min64(array->chunk.dims[1], array->shape.dims[1]) * array->shape.dims[2] *
           array->shape.dims[3];
}

static void lay_out_pyramid(ZarrOutput *self, Shape shape, int64_t depth) {
    ZarrLevel level = {.scales = {1, 1, 1}};
    self->level_count = 0;
    self->bytes = 0;
    for (int64_t longest = INT64_MAX; longest > COARSEST_SIDE;) {
        level.array = lay_out_level(self, &shape, depth);
        self->levels[self->level_count++] = level;
        self->bytes += layer_count(&level.array) * dtype_size(self->dtype);
        longest = max64(shape.dims[1], max64(shape.dims[2], shape.dims[3]));
        for (int axis = 1; axis < 4; axis++) {
            level.scales[axis - 1] *= shape.dims[axis] > 1 ? 2 : 1;
            shape.dims[axis] = divide_up(shape.dims[axis], 2);
        }
    }
}

static void keep_description(ZarrOutput *self, const OutputContents *contents) {
    memcpy(self->spacing_um, contents->spacing_um, sizeof self->spacing_um);
    self->notes =
        contents->notes ? json_parse(contents->notes, strlen(contents->notes), &(Error){0}) : NULL;
    self->values = cJSON_CreateObject();
    json_set_text(self->values, "units", contents->units);
    if (contents->range) {
        json_set(self->values, "range", cJSON_CreateDoubleArray(contents->range, 2));
    }
}

bool zarr_write_begin(Writer *writer, const OutputContents *contents, Error *error) {
    const OutputArray *array = &contents->arrays[0];
    if (array->dtype == DTYPE_COMPLEX64) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "OME-Zarr holds no complex numbers. Write HDF5 or .npy.");
    }
    if (array->shape.ndim < 2 || array->shape.ndim > 4 || shape_count(&array->shape) == 0) {
        return FAIL(
            error, ERROR_SHAPE_MISMATCH,
            "OME-Zarr holds an image, a volume or a series of volumes, and the shape %s is none.",
            shape_text(&array->shape).text);
    }
    ZarrOutput *self = writer->state = allocate(1, sizeof *self, error);
    if (!self) {
        return false;
    }
    *self = (ZarrOutput){writer,
                         array->dtype,
                         array->shape.ndim,
                         contents->zarr_format,
                         contents->compression,
                         .budget = writer->place.memory};
    keep_description(self, contents);
    Shape shape = array->shape;
    while (shape.ndim < 4) {
        shape = shape_stacked(&shape, 1);
    }
    int64_t depth = CHUNK_SIDE;
    do {
        lay_out_pyramid(self, shape, depth);
    } while (self->bytes > self->budget->limit / BUDGET_PART && (depth /= 2) >= 2);
    char *next = self->memory = budget_allocate(self->budget, self->bytes, error);
    for (ZarrLevel *level = self->levels; next && level < self->levels + self->level_count;
         level++) {
        level->layer = next;
        next += layer_count(&level->array) * dtype_size(self->dtype);
    }
    return self->memory != NULL;
}

void zarr_write_release(void *state) {
    ZarrOutput *self = state;
    budget_free(self->budget, self->memory, self->bytes);
    cJSON_Delete(self->values);
    cJSON_Delete(self->notes);
    free(self);
}

static int64_t slice_count(const ZarrLevel *level) {
    return level->array.shape.dims[2] * level->array.shape.dims[3];
}

// The elements that the level's layer still lacks.
static int64_t room_in(const ZarrLevel *level) {
    return min64(level->array.chunk.dims[1], level->array.shape.dims[1] - level->first_slice) *
               slice_count(level) -
           level->filled;
}

static bool store_full_layers(ZarrOutput *self, Error *error) {
    for (int i = 0; i < self->level_count && room_in(&self->levels[i]) == 0; i++) {
        ZarrLevel *level = &self->levels[i];
        const int64_t slices = level->filled / slice_count(level);
        if (!zarr_store_layer(self, i, error)) {
            return false;
        }
        if (i + 1 < self->level_count) {
            level[1].filled += divide_up(slices, 2) * slice_count(level + 1);
        }
        level->filled = 0;
        level->first_slice = (level->first_slice + slices) % level->array.shape.dims[1];
        level->time += level->first_slice == 0;
    }
    return true;
}

typedef struct {
    char *to;
    const char *from;
} Copy;

static bool copy_bytes(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    const Copy *copy = context;
    memcpy(copy->to + first, copy->from + first, (size_t)(end - first));
    return true;
}

bool zarr_write(Writer *writer, const Shape *shape, const Box *box, const void *dense,
                Error *error) {
    (void)shape;
    ZarrOutput *self = writer->state;
    ZarrLevel *finest = self->levels;
    const int64_t size = dtype_size(self->dtype);
    bool ok = true;
    for (int64_t done = 0; ok && done < box_count(box);) {
        const int64_t count = min64(room_in(finest), box_count(box) - done);
        parallel_compute(
            count * size, 2 * MIB, copy_bytes,
            &(Copy){finest->layer + finest->filled * size, (const char *)dense + done * size},
            error);
        finest->filled += count;
        done += count;
        ok = store_full_layers(self, error);
    }
    return ok;
}
