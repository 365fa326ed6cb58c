#include "lib/center/epipolar.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"

// The angles between two views. The line through both sources must pass the sample, and only a lean
// lifts it above that, so they are smaller about an upright axis.
#define LEAST_APART (70 * M_PI / 180)
#define MOST_APART (160 * M_PI / 180)
#define UPRIGHT_SHARE 0.8
#define LEAST_IN_AIR 0.5 // of all planes' squares; a few planes at the sample's rim would mislead
#define FAINT_SHARE 0.5  // of the value up to which a line ends in air

typedef struct {
    const FrameSample *sample;
    int64_t pairs;
    double air;
    bool is_upright;
    const Pose *pose;
    double mismatches[MISMATCH_GROUPS], squares[MISMATCH_GROUPS];
    double all_squares[MISMATCH_GROUPS]; // with the planes that are left out
} Comparison;

// A plane through both sources.
typedef struct {
    Vector point, normal;
    Vector baseline; // the direction from one source to the other
} Plane;

// Along the line in which the plane cuts the frame. Each ray counts by its angle over the sine of
// its angle with the baseline, so that both frames weigh a point by its distance from that line.
// Values as faint as air are faded out, since they add only noise.
static double sum_along(const Comparison *work, int64_t view, const ViewRays *rays,
                        const Plane *plane, double phase, double *end_value) {
    const FrameSample *sample = work->sample;
    const double faint = isinf(work->air) ? 0 : FAINT_SHARE * work->air;
    const double per_u = vector_dot(plane->normal, rays->across);
    const double per_v = vector_dot(plane->normal, rays->up);
    const double length = hypot(per_u, per_v);
    const double offset =
        vector_dot(plane->normal, vector_step(plane->point, -1, rays->origin)) / length;
    const double middle[] = {(double)(sample->width - 1) / 2, (double)(sample->rows - 1) / 2};
    const double start[] = {offset * per_u / length, offset * per_v / length};
    const double way[] = {per_v / length, -per_u / length};
    double first = -(double)(sample->width + sample->rows);
    double last = -first;
    for (int axis = 0; axis < 2; axis++) {
        const double ends[] = {(-middle[axis] - start[axis]) / way[axis],
                               (middle[axis] - start[axis]) / way[axis]};
        first = fmax(first, fmin(ends[0], ends[1]));
        last = fmin(last, fmax(ends[0], ends[1]));
    }
    const Vector line = vector_step(vector_scaled(rays->across, way[0]), way[1], rays->up);
    const Vector nearest = view_direction(rays, start[0], start[1]);
    for (int i = 0; first < last && i < 2; i++) {
        const double along = i ? last : first;
        *end_value = fmax(*end_value, sample_at(sample, view, middle[1] + start[1] + along * way[1],
                                                middle[0] + start[0] + along * way[0]));
    }
    *end_value = first < last ? *end_value : INFINITY;
    double sum = 0;
    for (int64_t i = 0; first < last && (double)i < last - first; i++) {
        const double along = floor(first) + (double)i + phase;
        const Vector ray = vector_step(nearest, along * rays->spread, line);
        const double squared = vector_dot(ray, ray);
        const double value = sample_at(sample, view, middle[1] + start[1] + along * way[1],
                                       middle[0] + start[0] + along * way[0]);
        sum += (faint > 0 ? value * value * value / (value * value + faint * faint) : value) /
               sqrt(squared * (squared - pow(vector_dot(ray, plane->baseline), 2)));
    }
    return sum * vector_length(vector_cross(nearest, line));
}

static bool is_partner(const Comparison *work, int64_t first, int64_t view) {
    const FrameSample *sample = work->sample;
    const double turn = sample->angles[view] - sample->angles[first];
    const double apart = fabs(sample->orbit.rise == 0 ? remainder(turn, 2 * M_PI) : turn) /
                         (work->is_upright ? UPRIGHT_SHARE : 1);
    return apart >= LEAST_APART && apart <= MOST_APART;
}

// The pairs take turns among the partners, so that no view's noise counts more often than
// another's. It is `first` if there is none.
static int64_t partner_of(const Comparison *work, int64_t first, int64_t index) {
    int64_t count = 0;
    for (int64_t view = 0; view < work->sample->views; view++) {
        count += is_partner(work, first, view);
    }
    int64_t left = spread_place(index, count);
    for (int64_t view = 0; view < work->sample->views; view++) {
        if (is_partner(work, first, view) && left-- == 0) {
            return view;
        }
    }
    return first;
}

static Vector ray_through(const ViewRays *rays, Vector point) {
    const Sighting seen = view_sight(rays, point);
    return view_direction(rays, seen.u, seen.v);
}

static void compare_pair(Comparison *work, int64_t group, int64_t pair) {
    const FrameSample *sample = work->sample;
    const int64_t index = group * work->pairs + pair;
    const int64_t first = index * sample->views / ((int64_t)MISMATCH_GROUPS * work->pairs);
    const int64_t views[] = {first, partner_of(work, first, index)};
    const double phase = spread_evenly(index, 1);
    Orbit orbit = sample->orbit;
    orbit.center = work->pose->values[POSE_CENTER];
    orbit.tilt = work->pose->values[POSE_TILT];
    orbit.lean = work->pose->values[POSE_LEAN];
    ViewRays rays[2];
    for (int i = 0; i < 2; i++) {
        rays[i] = orbit_view(&orbit, work->pose->direction * sample->angles[views[i]],
                             sample->width, sample->rows);
    }
    const Vector central[] = {ray_through(&rays[0], (Vector){0}),
                              ray_through(&rays[1], (Vector){0})};
    const Vector way = vector_unit(vector_cross(central[0], central[1]));
    const Vector baseline = vector_unit(vector_step(central[0], -1, central[1]));
    const double sine = vector_length(vector_cross(central[0], baseline));
    const int64_t reach = max64(sample->width, sample->rows) / 2;
    for (int64_t step = -reach; isfinite(way.x) && step <= reach; step++) {
        const Vector point = vector_scaled(way, (double)step + phase);
        const Plane plane = {
            point, vector_cross(ray_through(&rays[0], point), ray_through(&rays[1], point)),
            baseline};
        double end = 0;
        const double a = sine * sum_along(work, views[0], &rays[0], &plane, phase, &end);
        const double b = sine * sum_along(work, views[1], &rays[1], &plane, phase, &end);
        const double weight = isinf(work->air) ? 1 : fmin(fmax(2 - 2 * end / work->air, 0), 1);
        work->mismatches[group] += weight * (a - b) * (a - b);
        work->squares[group] += weight * (a * a + b * b);
        work->all_squares[group] += a * a + b * b;
    }
}

static bool compare_groups(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    Comparison *work = context;
    for (int64_t i = first * work->pairs; i < end * work->pairs; i++) {
        compare_pair(work, i / work->pairs, i % work->pairs);
    }
    return true;
}

void epipolar_mismatch(const void *state, const Pose *pose, double groups[MISMATCH_GROUPS]) {
    const ViewPairs *given = state;
    Comparison work = {given->sample, given->pairs, given->air, given->is_upright, .pose = pose};
    double squares = 0;
    double all_squares = 0;
    parallel_compute(MISMATCH_GROUPS, 1, compare_groups, &work, &(Error){0});
    for (int group = 0; group < MISMATCH_GROUPS; group++) {
        squares += work.squares[group];
        all_squares += work.all_squares[group];
    }
    for (int group = 0; group < MISMATCH_GROUPS; group++) {
        groups[group] = squares > LEAST_IN_AIR * all_squares ? work.mismatches[group] / squares
                                                             : 1.0 / MISMATCH_GROUPS;
    }
}
