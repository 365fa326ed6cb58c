// Projection and its transpose on plain arrays.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/tensor.h"
#include "lib/linop/geometry.h"

typedef enum { PROJECT, BACKPROJECT } Direction;

// Slices are (slice, y, x) and sinograms (view, slice, column); `to` is float32.
bool projection_run(Direction direction, const Geometry *geometry, const Tensor *to,
                    const Tensor *from, const Monitor *monitor, Error *error);
int64_t projection_bytes(const Device *device, Direction direction, const Geometry *geometry,
                         int64_t slices);
