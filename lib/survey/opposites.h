// The centre of a full turn from many pairs of opposite views. It is coarser than that of the seams
// (lib/center), but it finds features that pass through a narrow overlap only now and then.
#pragma once

#include "lib/survey/overview.h"

// All in bins. The doubt is INFINITY if the views do not match, or have no opposites.
typedef struct {
    double center, doubt;
} OppositeFit;

// `fits` gets one for each row, and then one for all rows together.
bool opposites_fit(const Overview *overview, const double *angles, OppositeFit *fits, Error *error);
