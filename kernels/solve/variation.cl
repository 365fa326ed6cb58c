// The primal and the dual step of a reconstruction's variation. Each slice has its own weight and
// its own primal step length. `step` holds the steps for a length of 1: the primal ones grow with
// the length, and the dual ones shrink.

#include "solve/differences_interleaved.cl"

#include "solve/variation_steps.cl"

// Computes the estimate for the current duals. The first pass of an iteration also relaxes the
// iterate towards the last estimate, and turns `target` from the data term's gradient into the
// result of a gradient step. `steps` scales x's step by element, or is null.
LINES_KERNEL primal(global Part *restrict estimate, global Part *restrict iterate,
                    global Part *restrict target, global const Part *restrict steps,
                    global const Part *restrict p, global Part *restrict w_estimate,
                    global Part *restrict w_iterate, global const Part *restrict s,
                    global const Part *restrict active, global const Part *restrict lengths,
                    float2 step, float relaxation, int is_first, int nonnegative, int4 size,
                    int plane) {
    const Item item = item_in(plane);
    if (!item.exists) {
        return;
    }
    const Site at = site_of(item, size, plane);
    const long i = at.index;
    const Part x_step = step.x * lengths[item.slices], w_step = step.y * lengths[item.slices];
    const Part own_step = steps ? x_step * steps[i] : x_step, moves = active[item.slices];
    Part x = target[i];
    if (is_first) {
        const Part relaxed = iterate[i] + relaxation * (estimate[i] - iterate[i]);
        iterate[i] = relaxed;
        target[i] = x = relaxed - own_step * x;
    }
    x += own_step * divergence_at(p, at);
    x = nonnegative ? (x < 0 ? 0 : x) : x;
    // The old estimate is read only where some lane must keep it.
    estimate[i] = dot(moves, (Part)1) == sizeof(Part) / sizeof(float) ? x
                  : moves == 0                                        ? estimate[i]
                                                                      : x;
#if SECOND_ORDER
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        const long k = axis * at.count + i;
        Part w = w_iterate[k];
        if (is_first) {
            w_iterate[k] = w += relaxation * (w_estimate[k] - w);
        }
        w_estimate[k] = w + w_step * (p[k] + symmetric_divergence(s, at, axis));
    }
#endif
}

LINES_KERNEL dual(global Part *restrict p, global Part *restrict s,
                  global const Part *restrict estimate, global const Part *restrict w,
                  global const Part *restrict lengths, float2 step,
                  global const Part *restrict weights, float ratio, int isotropic, int4 size,
                  int plane) {
    const Item item = item_in(plane);
    if (item.exists) {
        const Part inverse = 1 / lengths[item.slices];
        step_duals(p, s, estimate, w, site_of(item, size, plane), step.x * inverse,
                   step.y * inverse, weights[item.slices], ratio, isotropic);
    }
}

// The last pass of an iteration: also sums the penalty, the change and the size.
LINES_KERNEL dual_and_measure(global Part *restrict p, global Part *restrict s,
                              global const Part *restrict estimate, global const Part *restrict w,
                              global const Part *restrict lengths, float2 step,
                              global const Part *restrict weights, float ratio, int isotropic,
                              int4 size, int plane, global const Part *restrict iterate,
                              global Part *sums) {
    local Part scratch[3 * LINE_ITEMS];
    const Item item = item_in(plane);
    Part values[3] = {0, 0, 0};
    if (item.exists) {
        const Part x = estimate[item.index], change = x - iterate[item.index];
        const Part inverse = 1 / lengths[item.slices];
        values[0] = step_duals(p, s, estimate, w, site_of(item, size, plane), step.x * inverse,
                               step.y * inverse, weights[item.slices], ratio, isotropic);
        values[1] = change * change;
        values[2] = x * x;
    }
    add_to_sums(sums, scratch, 3, values);
}
