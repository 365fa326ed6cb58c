#include "lib/geometry/orbit.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

#define WIDEST_GAP_IN_A_CIRCLE (12 * M_PI / 180)
#define MOST_STEPS_IN_A_GAP 2.5

ViewRays orbit_view(const Orbit *orbit, double angle, int64_t width, int64_t height) {
    const Vector z = {0, 0, 1};
    const Vector across = {cos(angle), -sin(angle), 0};
    const Vector level = {-across.y, across.x, 0};
    const Vector up = vector_step(vector_scaled(z, cos(orbit->lean)), -sin(orbit->lean), level);
    const double cosine = cos(orbit->tilt);
    const double sine = sin(orbit->tilt);
    const ViewRays central = {
        vector_scaled(z, orbit->lift + orbit->rise * (angle - orbit->middle_angle)),
        vector_scaled(vector_step(vector_scaled(across, cosine), sine + orbit->shear, up),
                      orbit->column_pitch),
        vector_scaled(vector_step(vector_scaled(up, cosine), -sine, across), orbit->row_pitch),
        vector_step(vector_scaled(z, sin(orbit->lean)), cos(orbit->lean), level),
        .spread = orbit->spread};
    return view_rays_moved(&central, (double)(width - 1) / 2 - orbit->center,
                           (double)(height - 1) / 2 - orbit->center_row, 0);
}

int64_t orbit_filter_margin(const Orbit *orbit, int64_t width) {
    const double slope = fabs(sin(orbit->tilt)) + fabs(orbit->rise * orbit->spread);
    const double reach = fmax(fabs(orbit->center), fabs((double)width - orbit->center));
    return slope == 0
               ? 2
               : 2 * ((int64_t)ceil(slope * reach * orbit->column_pitch / orbit->row_pitch) + 2);
}

static double folded(double angle) {
    return angle - 2 * M_PI * floor(angle / (2 * M_PI));
}

// The first of the sorted numbers that is not under the value.
static int64_t lower_bound(const double *sorted, int64_t count, double value) {
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        low = sorted[middle] < value ? middle + 1 : low;
        count = sorted[middle] < value ? count : middle;
    }
    return low;
}

static void sort_places(const double *places, int64_t count, double *sorted) {
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = places[i];
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
}

// A circle's arc starts after its widest gap.
static Arc find_arc(bool is_helix, const double *sorted, int64_t count) {
    double gap = is_helix ? INFINITY : sorted[0] + 2 * M_PI - sorted[count - 1];
    Arc arc = {.start = sorted[0], .length = sorted[count - 1] - sorted[0]};
    for (int64_t i = 1; i < count; i++) {
        const double step = sorted[i] - sorted[i - 1];
        arc.widest_gap = fmax(arc.widest_gap, fmin(step, gap));
        if (step > gap) {
            gap = step;
            arc = (Arc){sorted[i], 2 * M_PI - step, .widest_gap = arc.widest_gap};
        }
    }
    arc.is_full = count > 2 && gap <= fmax(WIDEST_GAP_IN_A_CIRCLE,
                                           MOST_STEPS_IN_A_GAP * arc.length / (double)(count - 1));
    return arc;
}

Arc orbit_arc(const Orbit *orbit, const double *angles, int64_t count, double *places,
              double *steps) {
    const bool is_helix = orbit->rise != 0;
    double *sorted = steps;
    for (int64_t i = 0; i < count; i++) {
        places[i] = is_helix ? angles[i] : folded(angles[i]);
    }
    sort_places(places, count, sorted);
    Arc arc = find_arc(is_helix, sorted, count);
    const double usual = count > 1 ? arc.length / (double)(count - 1) : M_PI;
    const double end = (arc.is_full ? 2 * M_PI - arc.length : usual) / 2;
    for (int64_t i = 0; i < count; i++) {
        places[i] = end + places[i] - arc.start + (places[i] < arc.start ? 2 * M_PI : 0);
    }
    arc.start -= end;
    arc.length += 2 * end;
    // Each view stands for the angles that are nearer to it than to any other. Equal ones share.
    sort_places(places, count, sorted);
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = lower_bound(sorted, count, places[i]);
        const int64_t next = lower_bound(sorted, count, nextafter(places[i], INFINITY));
        const double before = first > 0 ? (places[i] + sorted[first - 1]) / 2 : 0;
        const double after = next < count ? (places[i] + sorted[next]) / 2 : arc.length;
        places[i] = (after - before) / (double)(next - first);
    }
    for (int64_t i = 0; i < count; i++) {
        steps[i] = places[i];
        places[i] = is_helix ? angles[i] - arc.start : folded(angles[i] - arc.start);
    }
    return arc;
}
