// The parallel beam. A pixel projects to the detector coordinate
//     u = center + (x - (nx-1)/2) cos(angle) - (y - (ny-1)/2) sin(angle)
// where whole numbers are the centres of columns.
#pragma once

#include <stdint.h>

// Limits that keep the kernels' 32-bit indices and fixed-point positions in range.
#define LONGEST_SIDE 65536
#define MOST_VIEWS 500000
#define FARTHEST_CENTER 200000

typedef struct {
    int64_t ny, nx; // of a slice
    int64_t width;  // of the detector
    int64_t view_count;
    const double *angles;  // radians
    const double *centers; // one for each slice
} Geometry;

// The geometry of the slices from `first` on.
static inline Geometry geometry_from_slice(const Geometry *geometry, int64_t first) {
    Geometry rest = *geometry;
    rest.centers += first;
    return rest;
}
