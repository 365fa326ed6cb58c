// Gaussian weights, and the filters that are built on them.
#pragma once

#include "lib/image/correlate.h"

// SciPy's count of taps, and its weights.
int64_t gaussian_taps(double sigma, double truncate);
void gaussian_weights(double sigma, int64_t taps, double *weights);

// With G the Gaussian filter and d = image - G(image), gives d / sqrt(G(d^2)), or 0 where the image
// is flat. Needs three images of scratch memory.
bool normalize_locally(const Tensor *out, const Tensor *image, const Separable *gaussian,
                       Border border, const Monitor *monitor, Error *error);

// Sobel's derivative along z, y or x, for an image of so many axes.
Separable sobel_kernel(int along, int axes);

// The smoothed products of Sobel's derivatives along the last `axes` axes: the upper triangle, row
// by row. Needs axes + 3 images of scratch memory.
bool structure_tensor(const Tensor *out, const Tensor *image, int axes, const Separable *gaussian,
                      Border border, const Monitor *monitor, Error *error);
