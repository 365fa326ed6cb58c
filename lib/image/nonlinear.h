// Filters that choose among a window's values, or weigh them by their similarity.
#pragma once

#include "lib/image/border.h"

// The image and the output have one type, which may be any real one.
bool median_filter(const Tensor *out, const Tensor *image, const Window *window, Border border,
                   const Monitor *monitor, Error *error);
// The window's sides are odd.
bool kuwahara_filter(const Tensor *out, const Tensor *image, const Window *window, Border border,
                     const Monitor *monitor, Error *error);

// With d the mean squared difference of two patches, a neighbour's weight is
// exp(-max(d - 2 noise^2, 0) / strength^2).
typedef struct {
    int64_t patch[3], search[3]; // radii
    double strength, noise;
    // As scikit-image's fast mode: a rough exponential, and a patch that lacks its first element
    // along each axis, though d is still divided by the whole patch's count.
    bool as_skimage;
} NonlocalMeans;

Window nonlocal_means_window(const NonlocalMeans *means);
bool nonlocal_means_filter(const Tensor *out, const Tensor *image, const NonlocalMeans *means,
                           Border border, const Monitor *monitor, Error *error);

// The scratch memory of any of these filters.
int64_t nonlinear_filter_bytes(const Device *device, const Shape *shape, const Window *window);
