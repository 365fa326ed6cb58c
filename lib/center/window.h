// The part of a view that is compared about a centre: tapered at the ends, and without its slowest
// changes. The beam may have faded or drifted, and beside a faint sample that would pass for a
// shift.
#pragma once

#include "lib/base/error.h"

#include <complex.h>
#include <stdint.h>

typedef struct {
    int64_t reach;          // half columns to each side of the centre
    int64_t length;         // with padding
    int degree;             // of the polynomial that is taken out
    int64_t doubled, first; // twice the centre, and the first column
    double *taper;
    double *drifts; // orthonormal: the taper times polynomials of rising degree
} CenterWindow;

// Given its reach, length and degree.
bool center_window_open(CenterWindow *window, Error *error);
void center_window_close(CenterWindow *window);
void center_window_place(CenterWindow *window, int64_t doubled);
void center_window_take(const CenterWindow *window, const float *view, bool mirrored,
                        double complex *to);
