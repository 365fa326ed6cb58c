// How sharp the slices of a band are with some shifts.
#pragma once

#include "lib/band/moves.h"

typedef struct {
    Moves moves;
    Buffer *roots;
    double tilt;
    int64_t margin; // So many slices at each end are left out. The caller's to set.
} Sharpness;

// Close it even if this fails.
bool sharpness_open(Sharpness *self, Device *device, const Band *band, double tilt,
                    const Monitor *monitor, Error *error);
void sharpness_close(Sharpness *self);
// `shifts` are (row, column) for each view. `blur` is the logarithm of the slices' total variation
// over the norm of their gradient. The variation alone would fall as they get blurred.
bool sharpness_measure(Sharpness *self, const double *shifts, double *blur, Error *error);
