// The tilt from two whole frames that are opposite. A tilted axis lifts a grain on one side of it,
// and lowers it half a turn later. The centres of single rows (axis.h) do not show that.
#pragma once

#include <stdint.h>

#define MOST_MIRROR_TILT 0.07 // radians, or 4 degrees

typedef struct {
    float *values; // line integrals (2, row, column)
    int64_t rows, width;
    double pitch; // from one row to the next, in columns
} FramePair;

// In radians, or 0 if no tilt matches the frames significantly better than none.
double mirror_tilt(const FramePair *pair, double center);
