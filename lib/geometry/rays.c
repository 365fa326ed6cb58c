#include "lib/geometry/rays.h"

#include "lib/base/numbers.h"

#define NEAREST_DEPTH 0.05 // A voxel is magnified at most twenty times more than the axis.
#define FAR_AWAY 1e7       // rows or slices

const Beam RAY_BEAM = {false, NULL};

void rays_follow_orbit(Geometry *geometry, ViewRays *rays) {
    for (int64_t view = 0; view < geometry->view_count; view++) {
        rays[view] =
            orbit_view(&geometry->orbit, geometry->angles[view], geometry->width, geometry->height);
    }
    geometry->beam = &RAY_BEAM;
    geometry->rays = rays;
}

static double from_middle(double index, int64_t count) {
    return index - (double)(count - 1) / 2;
}

static double middle_of(Range range, int64_t all) {
    return from_middle((double)(range.start + range_last(range)) / 2, all);
}

Geometry rays_crop(const Geometry *geometry, Range rows, Range slices, ViewRays *rays) {
    Geometry part = *geometry;
    for (int64_t view = 0; view < geometry->view_count; view++) {
        rays[view] = view_rays_moved(&geometry->rays[view], 0, middle_of(rows, geometry->height),
                                     middle_of(slices, geometry->nz));
    }
    part.rays = rays;
    part.orbit.center_row -= (double)rows.start;
    part.orbit.lift -= middle_of(slices, geometry->nz);
    part.height = rows.count;
    part.nz = slices.count;
    return part;
}

// One of the eight corners of the slices, with the voxel round them that interpolation reaches.
static Vector corner_of(const Geometry *geometry, Range slices, int which) {
    return (Vector){
        from_middle(which & 1 ? (double)geometry->nx : -1, geometry->nx),
        from_middle(which & 2 ? (double)geometry->ny : -1, geometry->ny),
        from_middle((double)(which & 4 ? range_last(slices) + 1 : slices.start - 1), geometry->nz)};
}

bool rays_clear_the_source(const Geometry *geometry) {
    for (int64_t i = 0; i < 8 * geometry->view_count; i++) {
        const Vector corner = corner_of(geometry, range_of(0, geometry->nz), (int)(i % 8));
        if (!(view_sight(&geometry->rays[i / 8], corner).depth > NEAREST_DEPTH)) {
            return false;
        }
    }
    return true;
}

double rays_widest_voxel(const Geometry *geometry) {
    double widest = 0;
    for (int64_t i = 0; i < 4 * geometry->view_count; i++) {
        const ViewRays *view = &geometry->rays[i / 4];
        const Sighting seen = view_sight(view, corner_of(geometry, range_of(0, 1), (int)(i % 4)));
        const Vector slope = vector_step(view->to_across, -seen.u * view->spread, view->to_depth);
        widest = fmax(widest, hypot(slope.x, slope.y) / seen.depth);
    }
    return widest;
}

bool rays_are_upright(const Geometry *geometry) {
    for (int64_t i = 0; i < geometry->view_count; i++) {
        const Vector up = geometry->rays[i].up;
        if (up.x != 0 || up.y != 0 || up.z <= 0) {
            return false;
        }
    }
    return true;
}

// This holds for an upright detector, whose least level direction is that of its normal.
bool rays_are_steep(const Geometry *geometry) {
    for (int64_t i = 0; i < 4 * geometry->view_count; i++) {
        const ViewRays *view = &geometry->rays[i / 4];
        const Vector direction =
            view_direction(view, (double)geometry->width * (i & 1 ? 0.5 : -0.5),
                           (double)geometry->height * (i & 2 ? 0.5 : -0.5));
        if (fabs(direction.z) * hypot(view->to_depth.x, view->to_depth.y) > 0.7) {
            return true;
        }
    }
    return false;
}

bool rays_turn_along_rows(const Geometry *geometry) {
    double balance = 0;
    for (int64_t i = 1; i < geometry->view_count; i++) {
        const ViewRays *view = &geometry->rays[i];
        const Vector turn =
            vector_step(vector_unit(view->direction), -1, vector_unit(view[-1].direction));
        balance += fabs(vector_dot(turn, vector_unit(view->across))) -
                   fabs(vector_dot(turn, vector_unit(view->up)));
    }
    return geometry->has_orbit || balance > 0;
}

double rays_views_of_a_voxel(const Geometry *geometry) {
    double most = 1;
    for (int level = -2; level <= 2; level++) {
        const Vector point = {0, 0, (double)(level * (geometry->nz - 1)) / 6};
        double count = 0;
        for (int64_t i = 0; i < geometry->view_count; i++) {
            count += fabs(view_sight(&geometry->rays[i], point).v) <= (double)geometry->height / 2;
        }
        most = fmax(most, count);
    }
    return most;
}

// The whole numbers from `low` to `high`, which count from the middle of `all`.
static Range between(double low, double high, int64_t all) {
    const double middle = (double)(all - 1) / 2;
    const int64_t first = (int64_t)floor(fmin(fmax(low, -FAR_AWAY), FAR_AWAY) + middle);
    return range_of(first,
                    (int64_t)ceil(fmin(fmax(high, -FAR_AWAY), FAR_AWAY) + middle) - first + 1);
}

Range rays_rows_for(const Geometry *geometry, Range views, Range slices) {
    double low = INFINITY;
    double high = -INFINITY;
    for (int which = 0; which < 8; which++) {
        const Vector corner = corner_of(geometry, slices, which);
        for (int64_t view = views.start; view < views.start + views.count; view++) {
            const double v = view_sight(&geometry->rays[view], corner).v;
            low = v < low ? v : low;
            high = v > high ? v : high;
        }
    }
    return between(low, high, geometry->height);
}

// The rays of a row lie in a plane, which is highest and lowest at the volume's vertical edges.
Range rays_slices_for(const Geometry *geometry, Range views, Range rows) {
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t i = 2 * views.start; i < 2 * (views.start + views.count); i++) {
        const ViewRays *view = &geometry->rays[i / 2];
        const double v =
            from_middle((double)(i % 2 ? range_last(rows) + 1 : rows.start - 1), geometry->height);
        const Vector normal = vector_step(view->to_up, -v * view->spread, view->to_depth);
        if (!(normal.z * view->to_up.z > 0)) {
            return range_of(0, geometry->nz);
        }
        const double level = (v + vector_dot(normal, view->origin)) / normal.z;
        const double reach = (fabs(normal.x) * (double)(geometry->nx + 1) +
                              fabs(normal.y) * (double)(geometry->ny + 1)) /
                             2 / fabs(normal.z);
        low = fmin(low, level - reach);
        high = fmax(high, level + reach);
    }
    return between(low, high, geometry->nz);
}
