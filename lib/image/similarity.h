// The structural similarity (SSIM) as scikit-image has it by default: uniform windows, the sample
// covariance, and no window that passes an edge.
#pragma once

#include "lib/image/border.h"
#include "lib/measure/moments.h"

#define SIMILARITY_SIDE 7 // mirrors kernels/image/similarity.cl

// Adds the SSIM of each window to `moments`. The images may have any real type. `depth` is the
// window's extent along z: SIMILARITY_SIDE or 1. `range` is the data's possible range.
bool similarity_add(Moments *moments, const Tensor *a, const Tensor *b, int64_t depth, double range,
                    const Monitor *monitor, Error *error);
int64_t similarity_bytes(const Device *device, const Shape *shape);
