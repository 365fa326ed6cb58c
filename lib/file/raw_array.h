// An array that lies whole, in C order, at an offset in a file: the body of a .npy file or a
// contiguous HDF5 dataset. Several threads read or write it at once, outside HDF5's lock.
#pragma once

#include "lib/array/shape.h"
#include "lib/array/stored_type.h"
#include "lib/file/mapped_write.h"

typedef struct {
    const char *path; // for messages
    int descriptor;
    int64_t offset;
    StoredType stored;
    Shape shape;
    WriteTimes *times; // lets long runs be written through a map; or NULL
} RawArray;

// Reads a box with positive steps into `dense`, converting to the array's type.
bool raw_array_read(const RawArray *raw, const Box *box, void *dense, Error *error);
// Writes a box with steps of 1. The stored type must be native.
bool raw_array_write(const RawArray *raw, const Box *box, const void *dense, Error *error);

bool read_exactly(const RawArray *raw, void *to, int64_t bytes, int64_t position, Error *error);
bool write_exactly(const RawArray *raw, const void *from, int64_t bytes, int64_t position,
                   Error *error);
