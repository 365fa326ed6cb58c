// Chambolle-Pock for |x - f|^2 / 2 + a variation; lib/solve/data_identity.c gives the equations.
// `step` holds tau / (1 + tau), the extrapolation, and the steps of p and s. A leap is an
// extrapolated value. Where slices are not coupled, each has its own `active` entry and sums.

#include "device/common.cl"
#include "linop/differences_plain.cl"

#include "solve/variation_steps.cl"

typedef float Sum;
#define PARTS 1

#include "solve/sums.cl"

inline void report(global Sum *sums, local Sum *scratch, Part misfit, Part penalty, Part change) {
    const Sum removed = sum_of_lanes(misfit);
    const Sum totals[TOTALS] = {removed, 0, sum_of_lanes(penalty), sum_of_lanes(change), removed};
    add_to_sums(sums, scratch, TOTALS, totals);
}

// An item walks through DEPTH sites: along x on a CPU, and along the first axis on a GPU, where
// neighbouring items lie along x. `steps` is 0 for an item outside the volume.
typedef struct {
    Site at;
    int steps;
} Walk;

INLINED Walk begin_walk(int4 size) {
    const int4 walks = (int4)(WALK == X_AXIS, WALK == Y_AXIS, WALK < Y_AXIS, 0),
               scale = 1 + walks * (DEPTH - 1);
    const Spot spot = spot_in((size + scale - 1) / scale);
    const Site at = site_at(size, spot.z * scale.z, spot.y * scale.y, spot.x * scale.x);
    const int left = walks.x   ? runs_in_row(size) - at.x / WIDTH
                     : walks.y ? size.y - at.y
                               : size.z - at.z;
    const Walk walk = {at, spot.exists ? min(left, DEPTH) : 0};
    return walk;
}

// Whether the walk's slice, or the whole coupled volume, has yet to converge.
INLINED bool is_active(global const float *active, Walk walk) {
    return active[AXES == 2 ? walk.at.z : 0] != 0;
}

#define EACH_SITE(walk) for (; walk.steps > 0; walk.steps--, walk.at = site_after(walk.at, WALK))

typedef struct {
    Part x, leap, change;
} Estimate;

INLINED Estimate estimate_at(global const Part *f, global const Part *x, global const Part *p,
                             Site at, float4 step) {
    const Part old = x[at.index], change = step.x * (f[at.index] - old + divergence_at(p, at));
    const Estimate estimate = {old + change, old + step.y * change, change};
    return estimate;
}

#if !SECOND_ORDER

// A whole iteration in one pass over memory. An item repeats its neighbours' primal steps, so that
// it need not wait for them. One of those neighbours is the next site on its walk.
RUNS_KERNEL iterate(global Part *restrict new_x, global Part *restrict new_p,
                    global const Part *restrict x, global const Part *restrict p,
                    global const Part *restrict f, global const float *restrict active, int4 size,
                    float4 step, float weight, int isotropic, global Sum *restrict sums) {
    local Sum scratch[TOTALS * GROUP_ITEMS];
    Walk walk = begin_walk(size);
    Part misfit = 0, penalty = 0, change = 0;
    step.x = is_active(active, walk) ? step.x : 0;
    Estimate here;
    if (walk.steps > 0) {
        here = estimate_at(f, x, p, walk.at, step);
    }
    EACH_SITE(walk) {
        const Site at = walk.at;
        Estimate next[AXES];
        Part slopes[AXES], ascent[AXES];
        EACH(axis, AXES) {
            next[axis] = estimate_at(f, x, p, site_after(at, axis), step);
            slopes[axis] = difference(here.x, next[axis].x, at, axis);
            ascent[axis] = difference(here.leap, next[axis].leap, at, axis);
        }
        const Part removed = here.x - f[at.index];
        ascend(new_p, p, at, ascent, AXES, (Part)step.z, (Part)weight, isotropic);
        new_x[at.index] = here.x;
        misfit += removed * removed;
        penalty += length_of(slopes, AXES, isotropic);
        change += here.change * here.change;
        here = next[WALK];
    }
    report(sums, scratch, misfit, penalty, change);
}

#else

// `leaps` holds the extrapolated x, followed by the extrapolated slopes w.
RUNS_KERNEL primal(global Part *restrict x, global Part *restrict w, global Part *restrict leaps,
                   global const Part *restrict p, global const Part *restrict s,
                   global const Part *restrict f, global const float *restrict active, int4 size,
                   float4 step, float slope_step) {
    Walk walk = begin_walk(size);
    walk.steps *= is_active(active, walk);
    EACH_SITE(walk) {
        const Site at = walk.at;
        const Estimate estimate = estimate_at(f, x, p, at, step);
        x[at.index] = estimate.x;
        leaps[at.index] = estimate.leap;
        EACH(axis, AXES) {
            const long k = axis * at.count + at.index;
            const Part old = w[k], change = slope_step * (p[k] + symmetric_divergence(s, at, axis));
            w[k] = old + change;
            leaps[at.count + k] = old + step.y * change;
        }
    }
}

RUNS_KERNEL dual(global Part *restrict p, global Part *restrict s,
                 global const Part *restrict leaps, global const Part *restrict x,
                 global const Part *restrict f, int4 size, float4 step, float weight, float ratio,
                 int isotropic, global Sum *restrict sums) {
    local Sum scratch[TOTALS * GROUP_ITEMS];
    Walk walk = begin_walk(size);
    Part misfit = 0, penalty = 0, change = 0;
    EACH_SITE(walk) {
        const Site at = walk.at;
        const Part removed = x[at.index] - f[at.index], leap = leaps[at.index] - x[at.index];
        misfit += removed * removed;
        change += leap * leap;
        penalty += step_duals(p, s, leaps, leaps + at.count, at, (Part)step.z, (Part)step.w,
                              (Part)weight, ratio, isotropic);
    }
    report(sums, scratch, misfit, penalty, change);
}

#endif
