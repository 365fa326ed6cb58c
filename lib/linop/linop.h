// A linear operator and its exact transpose, between dense float32 buffers. Solvers see only this.
#pragma once

#include "lib/device/workspace.h"
#include "lib/geometry/geometry.h"
#include "lib/linop/interleave.h"

// The domain or the range of an operator: slices of one shape, packed side by side.
typedef struct {
    Packing packing;
    int64_t per_slice; // the elements of the shape
    Shape shape;
    int64_t cuts;    // Launches and pages take each slice in so many equal parts.
    bool is_on_host; // Its vectors are too large for the device; see lib/device/paging.h.
} Space;

static inline Space space_of(Packing packing, Shape shape) {
    return (Space){packing, shape_count(&shape), shape, .cuts = 1};
}

static inline int64_t space_bytes(Space space) {
    return packed_bytes(space.packing, space.per_slice);
}

static inline int64_t space_floats(Space space) {
    return space_bytes(space) / (int64_t)sizeof(float);
}

// A vector with so many components, which holds old data.
Buffer *space_buffer(Device *device, Space space, int64_t components, Error *error);
// The same in a workspace, and zeroed.
Buffer *space_take(Workspace *workspace, Space space, int64_t components);

// The two sides of a geometry's operator, for slices in this packing. If the geometry is not
// slicewise, the operator takes all slices, and the whole detector is one slice of its range.
void geometry_spaces(const Geometry *geometry, Packing packing, Space *domain, Space *range);

typedef struct Linop Linop;

// Both directions overwrite all of `to`, queue their work and may return before it is done.
struct Linop {
    Space domain, range;
    bool (*forward)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    bool (*adjoint)(Linop *self, Buffer *to, const Buffer *from, Error *error);
    // The sums of the absolute values in each row and each column of the matrix, or upper bounds.
    bool (*magnitudes)(Linop *self, Buffer *of_rows, Buffer *of_columns, Error *error);
    void (*release)(Linop *self); // frees what the operator holds, but not the operator; or NULL
};

// Applies an operator on interleaved buffers to plain (slice, y, x) arrays; `to` is float32.
bool linop_apply_to_slices(Linop *linop, bool adjoint, const Tensor *to, const Tensor *from,
                           Error *error);

// The products with vectors of ones. They are the `magnitudes` of an operator whose weights are not
// negative.
bool linop_sum_weights(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error);

void linop_free(Linop *linop);
