// Where the floor of a valley in the surprise lies, and whether the valley is real. Noise and
// stripes make dips that are just as sharp, and a sample without features has nothing better.
#pragma once

#include "lib/center/center.h"

#define VALLEY_REACH 2 // half columns to each side

typedef struct {
    const double *surprises; // (half column, frequency), at the least; VALLEY_REACH lie each way
    int64_t frequencies;
    int64_t length, reach; // of the window, with and without padding
    double expected;       // surprise, if the model holds
} Valley;

// With the centre as an offset from the least. The error is infinite where there is no valley.
Refinement valley_measure(const Valley *valley);
