#include "lib/geometry/coverage.h"

#include "lib/base/system.h"

#include <stdlib.h>

#define LEAST_OFFSET 0.05 // of the width
#define BISECTIONS 24
#define ROUNDING 1e-6

bool axis_is_far_off(double center, int64_t width) {
    return fabs(center - (double)(width - 1) / 2) > LEAST_OFFSET * (double)width;
}

bool coverage_find(const Geometry *geometry, Coverage *coverage, Error *error) {
    const Orbit *orbit = &geometry->orbit;
    const double left = (orbit->center + 0.5) * orbit->column_pitch;
    const double right = (double)geometry->width * orbit->column_pitch - left;
    *coverage = (Coverage){.places = allocate(2 * geometry->view_count, sizeof(double), error),
                           .near_side = fmin(left, right),
                           .far_side = fmax(left, right)};
    if (!coverage->places) {
        return false;
    }
    coverage->steps = coverage->places + geometry->view_count;
    coverage->arc =
        orbit_arc(orbit, geometry->angles, geometry->view_count, coverage->places, coverage->steps);
    coverage->is_offset = geometry->uses_far_side && coverage->near_side > 0 &&
                          (coverage->arc.is_full || coverage->arc.length > 2 * M_PI - ROUNDING);
    return true;
}

void coverage_release(Coverage *coverage) {
    free(coverage->places);
}

double seen_radius(const Orbit *orbit, double side) {
    return side / hypot(1, side * orbit->spread * cos(orbit->lean));
}

// On a circle, a voxel must stay on the detector all the way round.
static bool circle_covers(const Orbit *orbit, const double edges[2], double z, double radius) {
    for (int side = -1; side <= 1; side += 2) {
        const double b = side * radius;
        const double depth = 1 + orbit->spread * (z * sin(orbit->lean) + b * cos(orbit->lean));
        const double height = z * cos(orbit->lean) - b * sin(orbit->lean);
        if (height < edges[0] * depth - ROUNDING || height > edges[1] * depth + ROUNDING) {
            return false;
        }
    }
    return true;
}

// On a helix, it must be seen from all directions of a half turn.
static bool helix_covers(const Orbit *orbit, const Coverage *coverage, const double edges[2],
                         double z, double radius) {
    const double fan = asin(fmin(radius * orbit->spread, 1));
    const double ends[] = {orbit->rise * (coverage->arc.start - orbit->middle_angle),
                           orbit->rise *
                               (coverage->arc.start + coverage->arc.length - orbit->middle_angle)};
    const double lowest = fmax(z - edges[1] * pow(cos(fan), 2), fmin(ends[0], ends[1]));
    const double highest = fmin(z - edges[0] * pow(cos(fan), 2), fmax(ends[0], ends[1]));
    const double needed =
        radius > seen_radius(orbit, coverage->near_side) ? 2 * M_PI : M_PI + 2 * fan;
    return highest - lowest >= fabs(orbit->rise) * needed - ROUNDING;
}

static bool covers(const Geometry *geometry, const Coverage *coverage, double z, double radius) {
    const Orbit *orbit = &geometry->orbit;
    const double bottom = -(orbit->center_row + 0.5) * orbit->row_pitch;
    const double edges[] = {bottom, bottom + (double)geometry->height * orbit->row_pitch};
    return orbit->rise != 0 ? helix_covers(orbit, coverage, edges, z, radius)
                            : circle_covers(orbit, edges, z, radius);
}

double covered_radius(const Geometry *geometry, const Coverage *coverage, int64_t slice) {
    const Orbit *orbit = &geometry->orbit;
    const double z = (double)slice - (double)(geometry->nz - 1) / 2 - orbit->lift;
    double low = 0;
    double high =
        seen_radius(orbit, coverage->is_offset ? coverage->far_side : coverage->near_side) *
        (1 + orbit->spread * z * sin(orbit->lean));
    if (!(high > 0) || !covers(geometry, coverage, z, 0)) {
        return -1;
    }
    for (int i = 0; i < BISECTIONS && !covers(geometry, coverage, z, high); i++) {
        const double middle = (low + high) / 2;
        *(covers(geometry, coverage, z, middle) ? &low : &high) = middle;
    }
    return high;
}
