// A linear operator and its exact transpose, between dense float32 buffers. Solvers see only this.
#pragma once

#include "lib/linop/interleave.h"

typedef struct Linop Linop;

// Both directions overwrite all of `to`, queue their work and may return before it is done.
struct Linop {
    int64_t domain, range; // elements
    bool (*forward)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    bool (*adjoint)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    // The sums of the absolute values in each row and in each column of its matrix.
    bool (*magnitudes)(Linop *self, Buffer *of_rows, Buffer *of_columns, Error *error);
    void (*release)(Linop *self);
};

// Applies an operator on interleaved buffers to plain (slice, y, x) arrays; `to` is float32.
bool linop_apply_to_slices(Linop *linop, bool adjoint, Packing packing, const Tensor *to,
                           const Tensor *from, Error *error);

static inline void linop_free(Linop *linop) {
    if (linop) {
        linop->release(linop);
    }
}
