// Between dense and CSR, and from CSR to its transpose.
#pragma once

#include "lib/device/tensor.h"
#include "lib/sparse/csr.h"

// Converts a dense matrix in two passes: the first counts the elements to keep, and the second
// stores them.
typedef struct {
    Csr csr; // its buffer is NULL during the first pass
    double threshold;
    Buffer *starts;
} Sparsifier;

bool sparsifier_begin(Sparsifier *self, Device *device, Error *error);
// Processes dense (row, column) rows that start at `first_row`. Call it in both passes.
bool sparsifier_take(const Sparsifier *self, const Tensor *rows, int64_t first_row, Error *error);
// Call between the passes. Sets csr.shape.count.
bool sparsifier_count(Sparsifier *self, Error *error);

// Fills contiguous float32 (row, column) with the rows from `first_row` on.
bool csr_densify(const Tensor *rows, const Csr *csr, int64_t first_row, Error *error);
// `to` has the transposed shape. Its indices come out sorted; duplicate entries are not merged.
bool csr_transpose(const Csr *to, const Csr *from, Error *error);
