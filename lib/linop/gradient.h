// The difference operators of total variation and of TGV. The solvers fuse the same differences
// into their steps; see kernels/solve/variation_steps.cl.
#pragma once

#include "lib/linop/linop.h"

typedef struct {
    int axes;       // take differences along the last two or three axes
    bool symmetric; // map vector fields to symmetric tensors, not arrays to vector fields
    double gain;
} Gradient;

// The number of components in the operator's domain, or in its range.
int64_t gradient_components(Gradient gradient, bool of_range);
// Both sides are plain (component, z, y, x) arrays. The transpose is minus the divergence.
Linop *gradient_new(Gradient gradient, Shape volume, Error *error);
