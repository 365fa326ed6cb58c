// Finding how each view stands displaced, by matching it with the projections of a reconstruction.
#pragma once

#include "lib/band/band.h"

typedef struct {
    // (row, column) for each view, in the band's pixels. They hold the start, and then the result.
    double *shifts;
    double tilt; // likewise
    bool wants_tilt;
    double misfit;     // the share of the coarsest frames that no volume explains
    bool is_unsettled; // At some level the shifts kept changing.
} Matching;

bool band_match(Device *device, const Band *band, Matching *matching, const Monitor *monitor,
                Error *error);
