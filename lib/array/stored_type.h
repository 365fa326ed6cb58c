// Number types as files hold them, and their conversion to the types of arrays.
#pragma once

#include "lib/array/dtype.h"
#include "lib/base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written as memory holds them");

typedef struct {
    char kind; // NumPy's letter: 'b', 'u', 'i', 'f' or 'c'
    int size;
    bool big_endian;
    bool is_biased; // The top bit is inverted, as FITS does to hold integers of the other sign.
} StoredType;

// The array type for a stored type. Integers stay integers of at most 32 bits, floats become
// float32, and complex numbers complex64. Returns false for any other type.
bool stored_type_dtype(StoredType stored, DType *dtype);
StoredType stored_type_of(DType dtype);
// Whether the stored bytes need no conversion.
bool stored_type_is_native(StoredType stored);
// Converts `count` elements that lie `stride` elements apart. Fails on a number too large.
bool stored_type_convert(StoredType stored, const void *from, int64_t stride, void *to,
                         int64_t count, Error *error);
