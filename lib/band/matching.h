// Finding how each view stands displaced, by matching it with the projections of a reconstruction.
#pragma once

#include "lib/band/moves.h"

typedef struct {
    // (row, column) for each view, in the band's pixels. They hold the start, and then the result.
    double *shifts;
    double tilt; // likewise
    MovesSpec spec;
    double misfit; // the share of the coarsest frames that no volume explains
} Matching;

bool band_match(Device *device, const Band *band, Matching *matching, const Monitor *monitor,
                Error *error);
// Takes out of every other number from `shifts` on its sine and cosine of the angle. Those are the
// shifts of a sample that is moved as a whole. In half a turn a sine is much like a constant, which
// `spares_mean` leaves out of the fit.
void remove_translation(const FrameSample *frames, double *shifts, bool spares_mean);
