// Choosing a few rows to stand for a scan, of which some may see only air.
#pragma once

#include "lib/array/shape.h"

// `view` is the line integrals (row, column) of one view. Gives `count` rows that see the sample,
// where `count` is at most `rows`. The rows are spread over the sample's height, or with
// `neighbours` are adjacent rows in its middle.
Range telling_rows(const float *view, int64_t rows, int64_t width, int64_t count, bool neighbours);
