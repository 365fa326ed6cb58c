// What affine, resample and warp share.
#pragma once

#include "lib/image/interpolate.h"
#include "server/ops/images/image.h"

extern const Param ORDER_PARAM[], CONSTANT_BORDER[];

// From `order`, and `mode` and `cval` if the op has them. Gives the output's type.
bool read_sampling(const Call *call, int axes, DType given, Sampling *sampling, DType *dtype,
                   Error *error);
// From `shape`, if it is given, which must have so many axes.
bool read_image_shape(const Call *call, int axes, Shape *shape, Error *error);
