// Chambolle-Pock for |x - f|^2 / 2 + a variation. `step` holds the share of its way to f + div p
// that x goes, the leap that the dual step sees as a multiple of that, and the steps of p and s.

#include "common.cl"
#include "differences_plain.cl"

#include "variation_steps.cl"

typedef float Sum;
#define PARTS 1

#include "sums.cl"

#define TOTALS 5 // mirrors Total in lib/solve/tracker.h

inline void report(global Sum *sums, local Sum *scratch, Part misfit, Part penalty, Part change) {
    const Sum removed = sum_of_lanes(misfit);
    const Sum totals[TOTALS] = {removed, 0, sum_of_lanes(penalty), sum_of_lanes(change), removed};
    add_to_sums(sums, scratch, TOTALS, totals);
}

typedef struct {
    Part x, leap, change;
} Estimate;

inline Estimate estimate_at(global const Part *f, global const Part *x, global const Part *p,
                            Site at, float4 step) {
    const Part old = x[at.index], change = step.x * (f[at.index] - old + divergence_at(p, at));
    const Estimate estimate = {old + change, old + step.y * change, change};
    return estimate;
}

#if !SECOND_ORDER

// A whole iteration in one pass over memory. Rather than wait for its neighbours' primal steps, an
// item repeats them; it goes through DEPTH slices, and so has the one along z already.
RUNS_KERNEL iterate(global Part *restrict new_x, global Part *restrict new_p,
                    global const Part *restrict x, global const Part *restrict p,
                    global const Part *restrict f, global const float *restrict active, int4 size,
                    float4 step, float weight, int isotropic, global Sum *restrict sums) {
    local Sum scratch[TOTALS * GROUP_ITEMS];
    const Spot spot = spot_in(size);
    Part misfit = 0, penalty = 0, change = 0;
    step.x *= *active;
    if (spot.exists) {
        Site at = site_at(size, spot.z * DEPTH, spot.y, spot.x);
        Estimate here = estimate_at(f, x, p, at, step);
        for (int left = min(DEPTH, size.z - at.z); left > 0; left--) {
            Estimate next[AXES];
            Part slopes[AXES], ascent[AXES];
            EACH(axis, AXES) {
                next[axis] = estimate_at(f, x, p, site_after(at, axis), step);
                slopes[axis] = difference(here.x, next[axis].x, at, axis);
                ascent[axis] = difference(here.leap, next[axis].leap, at, axis);
            }
            const Part removed = here.x - f[at.index];
            ascend(new_p, p, at, ascent, AXES, step.z, weight, isotropic);
            new_x[at.index] = here.x;
            misfit += removed * removed;
            penalty += length_of(slopes, AXES, isotropic);
            change += here.change * here.change;
            here = next[0];
            at = site_after(at, 0);
        }
    }
    report(sums, scratch, misfit, penalty, change);
}

#else

// `leaps` is that of x followed by those of the slopes w.
RUNS_KERNEL primal(global Part *restrict x, global Part *restrict w, global Part *restrict leaps,
                   global const Part *restrict p, global const Part *restrict s,
                   global const Part *restrict f, global const float *restrict active, int4 size,
                   float4 step, float slope_step) {
    const Spot spot = spot_in(size);
    if (!spot.exists || *active == 0) {
        return;
    }
    const Site at = site_at(size, spot.z, spot.y, spot.x);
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

RUNS_KERNEL dual(global Part *restrict p, global Part *restrict s,
                 global const Part *restrict leaps, global const Part *restrict x,
                 global const Part *restrict f, int4 size, float4 step, float weight, float ratio,
                 int isotropic, global Sum *restrict sums) {
    local Sum scratch[TOTALS * GROUP_ITEMS];
    const Spot spot = spot_in(size);
    Part removed = 0, penalty = 0, change = 0;
    if (spot.exists) {
        const Site at = site_at(size, spot.z, spot.y, spot.x);
        removed = x[at.index] - f[at.index];
        change = leaps[at.index] - x[at.index];
        penalty = step_duals(p, s, leaps, leaps + at.count, at, step.zw, weight, ratio, isotropic);
    }
    report(sums, scratch, removed * removed, penalty, change * change);
}

#endif
