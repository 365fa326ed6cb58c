// The difference operators of total variation and of TGV; see kernels/variation_steps.cl.
#pragma once

#include "lib/image/border.h"

typedef struct {
    int axes;        // the last two or three
    bool symmetric;  // between vector fields and symmetric tensors, not scalars and vector fields
    bool transposed; // the divergence
} Differences;

// The components that it takes, and that it gives.
int64_t differences_components(Differences differences, bool of_output);
bool differentiate(const Tensor *out, const Tensor *in, Differences differences, Error *error);
