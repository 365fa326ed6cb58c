// A linear operator and its exact transpose, between dense float32 buffers. Solvers see only this.
#pragma once

#include "lib/device/buffer.h"

typedef struct Linop Linop;

// Both directions overwrite all of `to`, queue their work and may return before it is done.
struct Linop {
    int64_t domain, range; // elements
    bool (*forward)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    bool (*adjoint)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    void (*release)(Linop *self);
};

static inline void linop_free(Linop *linop) {
    if (linop) {
        linop->release(linop);
    }
}
