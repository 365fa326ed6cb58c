// Choosing a few rows to stand for a scan, of which some may see only air.
#pragma once

#include "lib/array/shape.h"

// `view` is the line integrals (row, column) of one view. Gives `count` rows, no more than there
// are, that see the sample: spread over its height, or else `neighbours` in its middle.
Range telling_rows(const float *view, int64_t rows, int64_t width, int64_t count, bool neighbours);
