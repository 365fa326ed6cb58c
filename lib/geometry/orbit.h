// A source and a detector that go round the volume's z axis, on a circle or a helix.
//
// At the angle t, a point (x, y, z) has z' = z - lift - rise * (t - middle_angle), and lies
//     a = x cos t - y sin t            across the beam,
//     h = z' cos lean - b sin lean     up, with b = x sin t + y cos t, and
//     d = z' sin lean + b cos lean     along the beam.
// With zoom = 1 / (1 + d * spread), the detector sees it at
//     column = center     + zoom (a cos tilt + h sin tilt) / column_pitch
//     row    = center_row + zoom (h cos tilt - a sin tilt) / row_pitch
#pragma once

#include "lib/geometry/view_rays.h"

#include <stdint.h>

// Lengths are in voxels and angles in radians.
typedef struct {
    double spread; // 1 over the distance from the source to the axis, or 0 for parallel rays
    double rise;   // of the source, for each radian
    double middle_angle, lift;
    double center, center_row;
    double column_pitch, row_pitch; // as seen at the axis
    double tilt;                    // of the detector in its own plane
    double lean;                    // of the axis towards the beam, as in laminography
    double shear;                   // The rows of a resampled detector rise by so much along a.
} Orbit;

ViewRays orbit_view(const Orbit *orbit, double angle, int64_t width, int64_t height);

// To resample rows along the source's path, filtering needs so many more to each side.
int64_t orbit_filter_margin(const Orbit *orbit, int64_t width);

// The part of a turn that some views cover.
typedef struct {
    double start, length; // It includes half a step at each end. A helix may be longer than a turn.
    bool is_full;         // The views close a circle.
    double widest_gap;    // within the arc
} Arc;

// `places` gets each view's angle from the start, and `steps` the angle that it stands for. Both
// have room for `count` numbers.
Arc orbit_arc(const Orbit *orbit, const double *angles, int64_t count, double *places,
              double *steps);
