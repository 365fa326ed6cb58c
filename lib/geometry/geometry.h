// How the voxels of a volume (z, y, x) are seen on a detector (view, row, column).
//
// In the parallel beam, slice z is seen by row z, and a pixel projects to the detector coordinate
//     u = center + (x - (nx-1)/2) cos(angle) - (y - (ny-1)/2) sin(angle)
// where whole numbers are the centres of columns. rays.h has the other beams.
#pragma once

#include "lib/array/shape.h"
#include "lib/geometry/orbit.h"

// Limits that keep the kernels' 32-bit indices and fixed-point positions in range.
#define LONGEST_SIDE 65536
#define MOST_VIEWS 500000
#define FARTHEST_CENTER 200000

typedef struct Beam Beam;

typedef struct {
    int64_t ny, nx; // of a slice
    int64_t width;  // of the detector
    int64_t view_count;
    const double *angles;  // in radians
    const double *centers; // one for each row
    const Beam *beam;
    int64_t nz, height; // the volume's slices and the detector's rows

    // These are for RAY_BEAM, which has no centres. Rays that a user gave have no angles or orbit.
    const ViewRays *rays;
    bool has_orbit;
    Orbit orbit;
    bool uses_far_side; // The detector counts as offset, if the views go all the way round.
} Geometry;

struct Beam {
    bool is_slicewise; // See geometry_is_slicewise.
    // Narrows the whole detector to the part that sees the voxels. NULL leaves all of it.
    void (*narrow)(const Geometry *geometry, const Box *voxels, Box *detector);
};

extern const Beam PARALLEL_BEAM;
extern const Beam SLICE_MATRIX;  // A user's matrix maps each slice to one row.
extern const Beam VOLUME_MATRIX; // A user's matrix maps the whole volume to the whole detector.

Shape geometry_volume(const Geometry *geometry);
// The part of the detector that sees a box of voxels, whose steps are 1.
Box geometry_needs(const Geometry *geometry, const Box *voxels);
// The detector's rows that see some whole slices.
Range geometry_rows_for(const Geometry *geometry, Range slices);
// Whether each slice is seen by one row that sees no other, so that slices are separate problems.
bool geometry_is_slicewise(const Geometry *geometry);

// The geometry of the slices from `first` on.
static inline Geometry geometry_from_slice(const Geometry *geometry, int64_t first) {
    Geometry rest = *geometry;
    rest.centers += first;
    return rest;
}
