// Changing the type of arrays, slab by slab, with one range for them all.
#pragma once

#include "lib/device/tensor.h"

// `low` becomes 0 and `high` the integer type's largest value.
typedef struct {
    double low, high;
} ValueRange;

// Whether any value could not be represented in the integer type.
typedef struct {
    bool not_finite, clipped;
} Misfits;

// Widens `range` to the finite values of a real tensor that fills its buffer from the start.
// Begin with {INFINITY, -INFINITY}.
bool tensor_measure_range(const Tensor *values, ValueRange *range, Error *error);
// Converts to uint8, uint16 or float32; float32 ignores `range`. Both tensors fill their buffers
// from the start. Adds to `misfits`.
bool tensor_rescale(const Tensor *to, const Tensor *from, ValueRange range, Misfits *misfits,
                    Error *error);
