// Projection and its transpose on plain arrays.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/tensor.h"
#include "lib/linop/geometry.h"

typedef enum { PROJECT, BACKPROJECT } Direction;

typedef struct {
    Device *device;
    Direction direction;
    Geometry geometry;
    bool wants_halves;
} Projection;

// Slices are (slice, y, x) and sinograms (view, slice, column), from slice `first` of the
// geometry's on; `to` is float32.
bool projection_run(const Projection *self, int64_t first, const Tensor *to, const Tensor *from,
                    const Monitor *monitor, Error *error);
int64_t projection_bytes(const Projection *self, int64_t slices);
