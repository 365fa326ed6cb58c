// Richardson-Lucy deconvolution.
#pragma once

#include "lib/image/correlate.h"

typedef struct {
    Kernel blur, transpose; // the weights of each sum to 1
    int64_t iterations;
    double peak; // the greatest value of the whole image
} Deconvolution;

// Negative values count as 0.
bool deconvolve(const Tensor *out, const Tensor *image, const Deconvolution *deconvolution,
                const Monitor *monitor, Error *error);
int64_t deconvolve_bytes(const Device *device, const Shape *shape,
                         const Deconvolution *deconvolution);
