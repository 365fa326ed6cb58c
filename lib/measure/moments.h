// Sums over the finite elements of arrays, slab by slab. The sums are float64 if the device has it,
// and are taken relative to a nearby value, so neither a long array nor an offset costs accuracy.
#pragma once

#include "lib/device/tensor.h"

// Starts zeroed.
typedef struct {
    int64_t count, not_finite;
    double least, greatest, sum;
    double spread; // the sum of the squared differences from the mean
    // Over the pairs of finite elements, where there is a second array.
    int64_t pairs;
    double products, misfit; // the sums of a * b and of (a - b)^2
} Moments;

// The tensors are plain and real, and have the same number of elements. `others` may be NULL.
bool moments_add(Moments *moments, const Tensor *values, const Tensor *others, Error *error);
// Both return NAN if there are no elements.
double moments_mean(const Moments *moments);
double moments_deviation(const Moments *moments);

// The first index of `value` in a plain float32 tensor of under 2^32 elements. It must occur.
bool find_value(const Tensor *values, double value, int64_t *index, Error *error);
