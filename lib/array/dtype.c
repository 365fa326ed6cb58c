#include "lib/array/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    char kind;
    int size;
} DTYPES[DTYPE_COUNT] = {
    [DTYPE_FLOAT32] = {"float32", 'f', 4}, [DTYPE_UINT8] = {"uint8", 'u', 1},
    [DTYPE_INT8] = {"int8", 'i', 1},       [DTYPE_UINT16] = {"uint16", 'u', 2},
    [DTYPE_INT16] = {"int16", 'i', 2},     [DTYPE_UINT32] = {"uint32", 'u', 4},
    [DTYPE_INT32] = {"int32", 'i', 4},     [DTYPE_COMPLEX64] = {"complex64", 'c', 8},
};

const char *dtype_name(DType dtype) {
    return DTYPES[dtype].name;
}

char dtype_kind(DType dtype) {
    return DTYPES[dtype].kind;
}

int64_t dtype_size(DType dtype) {
    return DTYPES[dtype].size;
}

bool dtype_is_integer(DType dtype) {
    return DTYPES[dtype].kind == 'u' || DTYPES[dtype].kind == 'i';
}

double dtype_least(DType dtype) {
    return dtype_kind(dtype) == 'i' ? -exp2(8 * (double)dtype_size(dtype) - 1) : 0;
}

double dtype_greatest(DType dtype) {
    return dtype_least(dtype) + exp2(8 * (double)dtype_size(dtype)) - 1;
}

double dtype_value(DType dtype, const void *elements, int64_t index) {
    const float *reals = elements;
    switch (dtype) {
    case DTYPE_UINT8:
        return ((const uint8_t *)elements)[index];
    case DTYPE_INT8:
        return ((const int8_t *)elements)[index];
    case DTYPE_UINT16:
        return ((const uint16_t *)elements)[index];
    case DTYPE_INT16:
        return ((const int16_t *)elements)[index];
    case DTYPE_UINT32:
        return ((const uint32_t *)elements)[index];
    case DTYPE_INT32:
        return ((const int32_t *)elements)[index];
    case DTYPE_COMPLEX64:
        return hypotf(reals[2 * index], reals[2 * index + 1]);
    default:
        return reals[index];
    }
}

void dtype_widen(DType dtype, double *values, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--) {
        union {
            float reals[2];
            uint16_t u16;
            int16_t i16;
            uint32_t u32;
            int32_t i32;
        } element;
        memcpy(&element, (const char *)values + i * dtype_size(dtype), (size_t)dtype_size(dtype));
        values[i] = dtype_value(dtype, &element, 0);
    }
}
