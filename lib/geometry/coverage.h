// What the views of an orbit cover, and how far their rays repeat each other.
#pragma once

#include "lib/base/error.h"
#include "lib/geometry/geometry.h"

typedef struct {
    Arc arc;
    double *places, *steps; // see orbit_arc
    // From the axis to the detector's nearer and farther side, in voxels.
    double near_side, far_side;
    bool is_offset; // The far side counts too, since the opposite views see what the near one
                    // misses.
} Coverage;

// Whether an axis this far off the middle makes an offset detector by itself.
bool axis_is_far_off(double center, int64_t width);
// The geometry must have an orbit. Release the result even if this fails.
bool coverage_find(const Geometry *geometry, Coverage *coverage, Error *error);
void coverage_release(Coverage *coverage);
// The radius of the cylinder that a detector sees whole, if it reaches so far from the axis.
double seen_radius(const Orbit *orbit, double side);
// The radius up to which the views cover a slice. It is negative if they cover none of it.
double covered_radius(const Geometry *geometry, const Coverage *coverage, int64_t slice);
