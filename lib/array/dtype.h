// The element types that arrays have in memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DTYPE_FLOAT32,
    DTYPE_UINT8,
    DTYPE_INT8,
    DTYPE_UINT16,
    DTYPE_INT16,
    DTYPE_UINT32,
    DTYPE_INT32,
    DTYPE_COMPLEX64,
    DTYPE_COUNT
} DType;

// NumPy's name for the type, and NumPy's letter for its kind: 'u', 'i', 'f' or 'c'.
const char *dtype_name(DType dtype);
char dtype_kind(DType dtype);
int64_t dtype_size(DType dtype);
bool dtype_is_integer(DType dtype);
// The limits of an integer type.
double dtype_least(DType dtype);
double dtype_greatest(DType dtype);
// One element as a double. A complex element gives its magnitude.
double dtype_value(DType dtype, const void *elements, int64_t index);
// Converts the `count` elements of `dtype` at the start of `values` to doubles, in place.
void dtype_widen(DType dtype, double *values, int64_t count);
