// What the files of the Zarr format share.
#pragma once

#include "lib/format/format.h"
#include "lib/format/zarr/array.h"

#define MOST_LEVELS 48

// The state of a reader.
typedef struct {
    ZarrArray array;
    int *stamps; // of each file among the reader's, in C order; 0 if it is absent
} ZarrInput;

// read.c
bool zarr_read(const Reader *reader, Cursor *cursor, const Box *box, void *dense, Error *error);

// A level of the pyramid that is being written. Whatever axes the output has, these are always
// (t, z, y, x). A layer is as many slices as a chunk is deep.
typedef struct {
    ZarrArray array;
    int64_t scales[3]; // the first level's voxels in one of this level's
    char *layer;
    int64_t time, first_slice, filled; // `filled` counts the layer's elements
} ZarrLevel;

typedef struct {
    const Writer *writer;
    DType dtype;
    int ndim, version;
    Compression compression;
    int level_count;
    ZarrLevel levels[MOST_LEVELS];
    Budget *budget;
    char *memory;
    int64_t bytes;
    double spacing_um[3];
    cJSON *values, *notes; // what the numbers stand for, and the array's description
} ZarrOutput;

// Only the axes that the output has.
static inline Shape own_axes(const ZarrOutput *output, const Shape *all) {
    Shape shape = {.ndim = output->ndim};
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = all->dims[4 - shape.ndim + axis];
    }
    return shape;
}

// layer.c
// Stores a level's layer, and adds its halved copy to the layer of the next level.
bool zarr_store_layer(const ZarrOutput *output, int level, Error *error);
// Returns false, with the cause from errno.
bool zarr_cannot_write(const ZarrOutput *output, Error *error);

// The methods of Format, in write.c and describe.c.
bool zarr_write_begin(Writer *writer, const OutputContents *contents, Error *error);
bool zarr_write(Writer *writer, const Shape *shape, const Box *box, const void *dense,
                Error *error);
bool zarr_write_finish(void *state, const Provenance *provenance, Error *error);
void zarr_write_release(void *state);
