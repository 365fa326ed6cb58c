// Reading an image between its elements. The image may have any real type. Order 0 takes the
// nearest element and keeps the type; order 1 is linear, and gives float32.
#pragma once

#include "lib/image/border.h"

typedef struct {
    int axes; // the last two or three
    int order;
    Border border;
} Sampling;

// The output's (z, y, x) reads the input at offset + matrix * (index + inset) - inset.
typedef struct {
    double matrix[3][3], offset[3], inset;
} AffineMap;

// When the image and the output are slabs, the indices at which they start in their whole arrays.
typedef struct {
    Shape whole; // the image's
    int64_t origin[3], out_origin[3];
} Placement;

bool interpolate_affine(const Tensor *out, const Tensor *image, const AffineMap *map,
                        const Placement *placement, const Sampling *sampling,
                        const Monitor *monitor, Error *error);
// The coordinates are plain float32: one array like the output for each axis.
bool interpolate_at(const Tensor *out, const Tensor *image, const Tensor *coordinates,
                    const Sampling *sampling, Error *error);
// The transpose of interpolate_at, as float32. Sums have no fixed order, so their last bits vary.
bool interpolate_transposed(const Tensor *image, const Tensor *values, const Tensor *coordinates,
                            const Sampling *sampling, Error *error);
