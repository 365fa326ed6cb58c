// The frequency responses of filtered backprojection.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

typedef enum {
    FILTER_RAMP,
    FILTER_SHEPP_LOGAN,
    FILTER_COSINE,
    FILTER_HAMMING,
    FILTER_HANN,
    FILTER_TUKEY,
    FILTER_LANCZOS,
    FILTER_PARZEN,
} FilterKind;

// In the order of FilterKind, and ended by NULL.
extern const char *const FILTER_NAMES[];

// The band-limited ramp times a window that is stretched to end at `cutoff` times the Nyquist
// frequency, at the length / 2 + 1 frequencies of a power-of-two FFT. free() the result.
double *filter_response(FilterKind kind, double cutoff, int64_t length, Error *error);
