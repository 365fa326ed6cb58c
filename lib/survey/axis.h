// Where the rotation axis is, beyond what opposite views tell of one row (lib/center).
#pragma once

#include "lib/center/center.h"
#include "lib/survey/overview.h"

// All in bins.
typedef struct {
    double center, standard_error;
    double jitter; // The sample jumps by so much from view to view, beyond what noise explains.
} CentroidFit;

// A sample that is whole in every view has its centre of mass on a sinusoid about the axis. `air`
// is the line integral in air, and `noise` is the deviation of one bin. `jumps` gets each view's
// distance from the sinusoid.
void centroid_fit(const Overview *overview, const double *angles, double air, double noise,
                  CentroidFit *fit, double *jumps);

// The columns by which the axis moves from one of the profiles' rows to the next, or 0 if that is
// not significant. The overview has the same rows, in bins of so many columns.
bool axis_slope(const SeamProfiles *profiles, const Overview *overview, const double *angles,
                int64_t bin, double *slope, Error *error);
