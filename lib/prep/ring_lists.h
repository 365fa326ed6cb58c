// What ring_fit.c and ring_noise.c share: the lists of one row, with a number for each column.
#pragma once

#include "lib/prep/ring_fit.h"

#define BAND 16 // columns whose stripes reach one slope
#define TAP_COUNT 48

enum {
    SLOPES,
    NOISE,
    MISFIT,
    FIRST_MISFIT,
    PRIOR,
    STEP_PRIOR,
    CURVE_PRIOR,
    LOWER_POWERS, // of the stripes of the lower orders
    LOWER_STEPS,
    STRIPES,
    WORK_A,
    WORK_B,
    WORK_C,
    SPARE,
    LIST_COUNT
};

struct RingFit {
    int64_t width, half_turn;
    double caution;
    double center; // that the response is for
    double taps[TAP_COUNT];
    double *response; // K, as (slope, column from first_column on)
    double *normal;   // the upper band of the normal matrix, as (column, columns past it)
    double *lists[LIST_COUNT];
};

// Blurs a list in place, by a Gaussian of so many columns.
void ring_blur(RingFit *self, int list, double spread);
// Sets NOISE, the variance of each slope. `level` is the row's largest line integral.
void ring_find_noise(RingFit *self, const Circle *circles, double level);
// Adds to NOISE where the SLOPES are those of a round wall.
void ring_distrust_walls(RingFit *self, const Circle *circles, double level);
