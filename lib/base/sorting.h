// Facts that are found by sorting a list of numbers.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

// The value that is nearest to having this share of the others below it: 0.5 gives the median. It
// is 0 for no values. The values change their order.
double quantile_of(double *values, int64_t count, double share);
// The widest range without any of the angles, on a circle that is `period` long.
bool widest_gap(const double *angles, int64_t count, double period, double *gap, Error *error);

typedef struct {
    double least, most;
} Span;

Span span_of(const double *values, int64_t count);
