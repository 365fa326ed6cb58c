// Sparse matrices in compressed rows, with SciPy's meaning: indices may be in any order, and
// repeated ones add. One buffer of 4-byte elements holds the int32 indptr and indices and the
// float32 data, so that a matrix moves between memories like any array.
#pragma once

#include "lib/array/shape.h"
#include "lib/device/launch.h"

#define CSR_LIMIT (INT32_MAX - 4096) // on rows, columns and stored elements

typedef struct {
    int64_t rows, columns, count;
} CsrShape;

typedef struct {
    CsrShape shape;
    Buffer *buffer;
} Csr;

typedef enum { CSR_INDPTR, CSR_INDICES, CSR_DATA, CSR_PART_COUNT } CsrPart;

// Where a part lies in the buffer, in elements; mirrors kernels/sparse/csr.cl.
static inline Range csr_part(CsrShape shape, CsrPart part) {
    const int64_t indices = round_up(shape.rows + 1, 64);
    return part == CSR_INDPTR
               ? range_of(0, shape.rows + 1)
               : range_of(indices + (part == CSR_DATA ? round_up(shape.count, 64) : 0),
                          shape.count);
}

static inline int64_t csr_elements(CsrShape shape) {
    return csr_part(shape, CSR_DATA).start + shape.count;
}

static inline CsrShape csr_shape_transposed(CsrShape shape) {
    return (CsrShape){shape.columns, shape.rows, shape.count};
}

static inline bool csr_shape_check(CsrShape shape, Error *error) {
    return max64(shape.count, max64(shape.rows, shape.columns)) <= CSR_LIMIT ||
           FAIL(error, ERROR_TOO_LARGE,
                "A CSR matrix must have under 2^31 rows, columns and stored elements.");
}

// Two kernel arguments, for csr_in.
#define ARG_CSR(csr)                                                                               \
    ARG_BUFFER((csr)->buffer),                                                                     \
        ARG(cl_int4, {{(cl_int)(csr)->shape.rows, (cl_int)(csr)->shape.columns,                    \
                       (cl_int)(csr)->shape.count}})
