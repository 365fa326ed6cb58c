// Between dense and CSR, and from CSR to its transpose.
#pragma once

#include "lib/device/tensor.h"
#include "lib/sparse/csr.h"

// Two passes over a dense matrix: one counts the elements to keep, the other stores them.
typedef struct {
    Csr csr; // its buffer is NULL during the first pass
    double threshold;
    Buffer *starts;
} Sparsifier;

bool sparsifier_begin(Sparsifier *self, Device *device, Error *error);
// Takes the rows (row, column) from `first_row` on, in either pass.
bool sparsifier_take(const Sparsifier *self, const Tensor *rows, int64_t first_row, Error *error);
// Between the passes: sets the count in the shape.
bool sparsifier_count(Sparsifier *self, Error *error);

// Fills contiguous float32 (row, column) with the rows from `first_row` on.
bool csr_densify(const Tensor *rows, const Csr *csr, int64_t first_row, Error *error);
// `to` has the transposed shape. Its indices come out sorted, and repeats stay repeats.
bool csr_transpose(const Csr *to, const Csr *from, Error *error);
