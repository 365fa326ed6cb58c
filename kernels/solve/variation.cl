// The primal and the dual step of a reconstruction's variation. Each slice has its own weight and
// its own primal step length. `step` holds the steps for a length of 1: the primal ones grow with
// the length, and the dual ones shrink.

#include "solve/differences_interleaved.cl"

#include "solve/variation_steps.cl"

#if LANES == 16
#define ALL_MOVE(moves) ((moves).x * (moves).y * (moves).z * (moves).w != 0)
#else
#define ALL_MOVE(moves) ((moves) != 0)
#endif

// Computes the estimate for the current duals. With IS_FIRST, for the first pass of an iteration,
// it also relaxes the iterate towards the last estimate, and turns `target` from the data term's
// gradient into the result of a gradient step. With HAS_STEPS, `steps` scales x's step by element.
// These choices are made by the compiler, because a CPU is very slow to skip a null pointer within
// a vector.
LINES_KERNEL primal(Lines lines, global Part *restrict estimate, global Part *restrict iterate,
                    global Part *restrict target, global const Part *restrict steps,
                    global const Part *restrict p, global Part *restrict w_estimate,
                    global Part *restrict w_iterate, global const Part *restrict s,
                    global const Part *restrict active, global const Part *restrict lengths,
                    float2 step, float relaxation, int nonnegative, int4 size) {
    const Item item = item_in(lines);
    if (!item.exists) {
        return;
    }
    const Site at = site_of(item, size, lines);
    const long i = at.index;
    const Part x_step = step.x * lengths[item.slices], w_step = step.y * lengths[item.slices];
    const Part own_step = HAS_STEPS ? x_step * steps[i] : x_step, moves = active[item.slices];
    Part x = target[i];
    if (IS_FIRST) {
        const Part relaxed = iterate[i] + relaxation * (estimate[i] - iterate[i]);
        iterate[i] = relaxed;
        target[i] = x = relaxed - own_step * x;
    }
    x += own_step * divergence_at(p, at);
    x = nonnegative ? (x < 0 ? 0 : x) : x;
    // The old estimate is read only where some lane must keep it.
    if (!ALL_MOVE(moves)) {
        x = moves == 0 ? estimate[i] : x;
    }
    estimate[i] = x;
#if SECOND_ORDER
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        const long k = axis * at.count + i;
        Part w = w_iterate[k];
        if (IS_FIRST) {
            w_iterate[k] = w += relaxation * (w_estimate[k] - w);
        }
        w_estimate[k] = w + w_step * (p[k] + symmetric_divergence(s, at, axis));
    }
#endif
}

LINES_KERNEL dual(Lines lines, global Part *restrict p, global Part *restrict s,
                  global const Part *restrict estimate, global const Part *restrict w,
                  global const Part *restrict lengths, float2 step,
                  global const Part *restrict weights, float ratio, int isotropic, int4 size) {
    const Item item = item_in(lines);
    if (item.exists) {
        const Part inverse = 1 / lengths[item.slices];
        step_duals(p, s, estimate, w, site_of(item, size, lines), step.x * inverse,
                   step.y * inverse, weights[item.slices], ratio, isotropic);
    }
}

// The last pass of an iteration: also sums the penalty, the change and the size.
LINES_KERNEL dual_and_measure(Lines lines, global Part *restrict p, global Part *restrict s,
                              global const Part *restrict estimate, global const Part *restrict w,
                              global const Part *restrict lengths, float2 step,
                              global const Part *restrict weights, float ratio, int isotropic,
                              int4 size, global const Part *restrict iterate, global Part *sums) {
    local Part scratch[3 * LINE_ITEMS];
    const Item item = item_in(lines);
    Part values[3] = {0, 0, 0};
    if (item.exists) {
        const Part x = estimate[item.index], change = x - iterate[item.index];
        const Part inverse = 1 / lengths[item.slices];
        values[0] = step_duals(p, s, estimate, w, site_of(item, size, lines), step.x * inverse,
                               step.y * inverse, weights[item.slices], ratio, isotropic);
        values[1] = change * change;
        values[2] = x * x;
    }
    add_to_sums(sums_of(lines, sums), scratch, 3, values);
}
