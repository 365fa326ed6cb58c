// Changing the type of arrays, slab by slab, with one range for them all.
#pragma once

#include "lib/device/tensor.h"

// `low` becomes 0 and `high` the integer type's largest value.
typedef struct {
    double low, high;
} ValueRange;

// Widens `range` to the finite values of a real tensor that fills its buffer from the start.
// Begin with {INFINITY, -INFINITY}.
bool tensor_measure_range(const Tensor *values, ValueRange *range, Error *error);
// Between two such tensors, to uint8, uint16 or float32; the last takes the values as they are.
// Sets `not_finite` if an integer had to stand for such a value.
bool tensor_rescale(const Tensor *to, const Tensor *from, ValueRange range, bool *not_finite,
                    Error *error);
