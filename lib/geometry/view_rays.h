// The rays of one view with a flat detector, in voxels from the volume's middle.
//
// The pixel u columns and v rows from the detector's middle sees the line
//     origin + offset + t (direction + spread * offset),   offset = u across + v up.
// `spread` is 0 for parallel rays. Otherwise the rays meet in the source, at t = -1 / spread. The
// detector is scaled towards the source until it lies in the volume, so that even a far source
// needs no large numbers.
#pragma once

#include "lib/geometry/vector.h"

#include <stdbool.h>

typedef struct {
    Vector origin, across, up, direction;
    double spread;
    Vector to_across, to_up, to_depth; // The inverse of (across, up, direction).
} ViewRays;

// The pixel that sees a point. `depth` is 1 on the detector and 0 at the source.
typedef struct {
    double u, v, depth;
} Sighting;

static inline Sighting view_sight(const ViewRays *view, Vector point) {
    const Vector from = vector_step(point, -1, view->origin);
    const double depth = 1 + view->spread * vector_dot(from, view->to_depth);
    return (Sighting){vector_dot(from, view->to_across) / depth,
                      vector_dot(from, view->to_up) / depth, depth};
}

static inline Vector view_direction(const ViewRays *view, double u, double v) {
    return vector_step(vector_step(view->direction, view->spread * u, view->across),
                       view->spread * v, view->up);
}

// Fills in the inverse. Returns false if the rays run along the detector, or a number is not
// finite.
bool view_rays_finish(ViewRays *view);
// The same rays, for a detector whose middle is at the pixel (u, v) and a volume whose middle is at
// the height z.
ViewRays view_rays_moved(const ViewRays *view, double u, double v, double z);

#define VECTOR_NUMBERS 12
// From the source, the detector's middle, and the steps to the next column and the next row. Each
// is (x, y, z). Returns false as view_rays_finish does, or if the volume's middle is not ahead of
// the source.
bool view_rays_of_vectors(const double numbers[VECTOR_NUMBERS], ViewRays *view);
