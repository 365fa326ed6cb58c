// A geometry that gives each view's rays: a cone, a fan, a helix, laminography, or any vectors.
#pragma once

#include "lib/geometry/geometry.h"

extern const Beam RAY_BEAM;

// Fills `rays`, which has room for each view, from the geometry's orbit, and points to them.
void rays_follow_orbit(Geometry *geometry, ViewRays *rays);
// The geometry of some rows and of some slices, which may reach past the volume.
Geometry rays_crop(const Geometry *geometry, Range rows, Range slices, ViewRays *rays);

// Whether the whole volume lies ahead of the source in each view.
bool rays_clear_the_source(const Geometry *geometry);
// The most pixels that one voxel covers along a row.
double rays_widest_voxel(const Geometry *geometry);
// Whether each column of the detector sees a vertical plane, with its rows going upwards.
bool rays_are_upright(const Geometry *geometry);
// Whether some ray may run more steeply than along the diagonal of a voxel.
bool rays_are_steep(const Geometry *geometry);
// Whether the rays turn mostly along the rows from one view to the next, as on any orbit.
bool rays_turn_along_rows(const Geometry *geometry);
// In how many views a voxel near the axis is seen, on average.
double rays_views_of_a_voxel(const Geometry *geometry);

// The ranges of the next two functions may reach past the detector or the volume.

// The rows whose rays touch the slices in some of the views.
Range rays_rows_for(const Geometry *geometry, Range views, Range slices);
// The slices that the rows' rays touch in some of the views.
Range rays_slices_for(const Geometry *geometry, Range views, Range rows);
