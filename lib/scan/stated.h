// What a scan's file records for each view: how much beam it got, and where the sample stood.
#pragma once

#include "lib/scan/fields.h"

// The plan owns both lists.
typedef struct {
    // For each view, the factor from flat - dark to its open beam. All are positive and finite.
    // This is NULL if there are no flats, or if all are 1 to within 0.1 %.
    const double *gains;
    // For each view, the rows and columns by which the sample stands displaced from its median
    // place, or from where a scanner aligns it, so that out(y, x) = in(y + rows, x + columns). They
    // count the selected pixels, after any flip. This is NULL if the sample moves by less than a
    // tenth of a pixel.
    const double *shifts;
    GivenFlag half_acquisition;
} Stated;

// The distances between the selected rows and columns. They are NAN if unknown. With INFINITY no
// translation counts, which suits a caller that does not want the shifts.
typedef struct {
    double row_um, column_um;
} PixelPitch;

// Fails if the sample moved and the pitch is unknown.
bool stated_read(Plan *plan, const Projections *scan, const FieldFrames *fields, PixelPitch pitch,
                 Stated *stated, Error *error);
