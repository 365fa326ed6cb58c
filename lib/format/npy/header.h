// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include "lib/array/shape.h"
#include "lib/array/stored_type.h"

#define NPY_PREFIX_BYTES 12     // enough to know the header's length
#define NPY_LONGEST_HEADER 4096 // NumPy writes under 300 bytes for the arrays that we take

typedef struct {
    int64_t length; // the data start here
    StoredType stored;
    DType dtype;
    Shape shape;
    bool fortran_order;
} NpyHeader;

bool npy_has_magic(const char prefix[NPY_PREFIX_BYTES]);
bool npy_header_length(const char prefix[NPY_PREFIX_BYTES], int64_t *length, Error *error);
// Parses the `length` bytes that npy_header_length asked for.
bool npy_header_parse(const char *bytes, int64_t length, NpyHeader *header, Error *error);
// Returns the length.
int64_t npy_header_write(char bytes[NPY_LONGEST_HEADER], DType dtype, const Shape *shape);
