#include "lib/geometry/view_rays.h"

#define ROUNDING 1e-6 // of a vector's length; vectors are often stored as float32

bool view_rays_finish(ViewRays *view) {
    const double size = vector_length(view->up);
    // Parallel rays stay the same if the detector slides along them, which may set it upright.
    const double level = pow(view->direction.x, 2) + pow(view->direction.y, 2);
    const double slide =
        view->spread == 0 && level > 0
            ? (view->up.x * view->direction.x + view->up.y * view->direction.y) / level
            : 0;
    const Vector slid = vector_step(view->up, -slide, view->direction);
    if (hypot(slid.x, slid.y) < ROUNDING * size) {
        view->up = (Vector){0, 0, slid.z};
    }
    const Vector normal = vector_cross(view->across, view->up);
    const double volume = vector_dot(normal, view->direction);
    view->to_across = vector_scaled(vector_cross(view->up, view->direction), 1 / volume);
    view->to_up = vector_scaled(vector_cross(view->direction, view->across), 1 / volume);
    view->to_depth = vector_scaled(normal, 1 / volume);
    return fabs(volume) >
               ROUNDING * vector_length(view->across) * size * vector_length(view->direction) &&
           isfinite(volume + vector_length(view->origin));
}

ViewRays view_rays_moved(const ViewRays *view, double u, double v, double z) {
    ViewRays moved = *view;
    moved.origin = vector_step(vector_step(view->origin, u, view->across), v, view->up);
    moved.origin.z -= z;
    moved.direction = view_direction(view, u, v);
    view_rays_finish(&moved);
    return moved;
}

bool view_rays_of_vectors(const double numbers[VECTOR_NUMBERS], ViewRays *view) {
    Vector given[4];
    for (int i = 0; i < 4; i++, numbers += 3) {
        given[i] = (Vector){numbers[0], numbers[1], numbers[2]};
    }
    const Vector normal = vector_cross(given[2], given[3]);
    const Vector central = vector_step(given[1], -1, given[0]);
    const double scale = -vector_dot(given[0], normal) / vector_dot(central, normal);
    *view = (ViewRays){vector_step(given[0], scale, central), vector_scaled(given[2], scale),
                       vector_scaled(given[3], scale), vector_unit(central),
                       .spread = 1 / (scale * vector_length(central))};
    return scale > 0 && view_rays_finish(view);
}
