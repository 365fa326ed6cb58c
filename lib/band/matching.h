// Finding how each view stands displaced, by matching it with the projections of a reconstruction.
#pragma once

#include "lib/band/moves.h"

typedef struct {
    // These are (row, column) for each view, in the band's pixels.
    const double *start; // what was known before any search
    double *shifts;      // A search goes on from them.
    double tilt;         // likewise
    MovesSpec spec;
    bool is_near;       // The rows' shifts are near those of the start.
    double misfit;      // the share of the coarsest frames that no volume explains
    double fine_misfit; // likewise of the finest
    bool has_strayed;   // The views fit in several places along the axis.
} Matching;

bool band_match(Device *device, const Band *band, Matching *matching, const Monitor *monitor,
                Error *error);
// For another search, from near the same shifts. free() the copy's.
bool matching_copy_as_start(Matching *copy, const Matching *matching, int64_t views, Error *error);
void matching_adopt(Matching *matching, const Matching *better, int64_t views);
// A pixel of a view that is moved back, as kernels/band/matching.cl does it for a small tilt.
double matching_pixel_at(const Matching *matching, const FrameSample *frames, int64_t view,
                         double row, double column);
// Takes out of every other number from `shifts` on its sine and cosine of the angle. Those are the
// shifts of a sample that is moved as a whole. In half a turn a sine is much like a constant, which
// `spares_mean` leaves out of the fit.
void remove_translation(const FrameSample *frames, double *shifts, bool spares_mean);
