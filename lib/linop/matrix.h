// A CSR matrix as an operator on interleaved vectors.
#pragma once

#include "lib/linop/linop.h"
#include "lib/sparse/csr.h"

// The operator `gain` * matrix. Both matrices must outlive it. Without `transpose` it has no
// adjoint. The matrix's columns are the elements of one slice of the domain, or of all its slices
// if the range has only one slice.
Linop *matrix_operator_new(const Csr *matrix, const Csr *transpose, double gain, Space domain,
                           Space range, Error *error);

// to = matrix @ from, for (row, column) blocks with any strides; `to` is float32.
bool matrix_multiply(const Csr *matrix, const Tensor *to, const Tensor *from, Error *error);
int64_t matrix_multiply_bytes(const Device *device, const Csr *matrix, int64_t columns);
