// The standard deviation of the noise in an image, from a sample of it on the host.
#pragma once

#include "lib/array/shape.h"

#define LEAST_NOISE_SIDE 5 // along y and x, for any noise to show

// `values` are (slice, y, x). Gives 0 where they show no noise.
bool noise_estimate(const double *values, const Shape *shape, double *noise, Error *error);
