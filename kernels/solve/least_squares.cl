// The elementwise steps of SIRT and CGLS. `active` is 0 for slices that have converged.

#include "solve/parts.cl"

// From the projection to the weighted residual. Sums the misfit.
LINES_KERNEL sirt_residual(Lines lines, global Part *restrict projection,
                           global const Part *restrict data, global const Part *restrict row_steps,
                           global Part *sums) {
    local Part scratch[LINE_ITEMS];
    const Item at = item_in(lines);
    Part misfit = 0;
    if (at.exists) {
        const Part residual = data[at.index] - projection[at.index];
        projection[at.index] = row_steps[at.index] * residual;
        misfit = residual * residual;
    }
    add_to_sums(sums_of(lines, sums), scratch, 1, &misfit);
}

// x += step * direction, where `steps` has a value for each element or else `lengths` one for each
// slice. Sums the change and the size.
LINES_KERNEL advance(Lines lines, global Part *restrict x, global const Part *restrict direction,
                     global const Part *restrict steps, global const Part *restrict lengths,
                     global const Part *restrict active, int nonnegative, global Part *sums) {
    local Part scratch[2 * LINE_ITEMS];
    const Item at = item_in(lines);
    Part values[2] = {0, 0};
    if (at.exists) {
        const Part old = x[at.index];
        Part next = old + active[at.slices] * (steps ? steps[at.index] : lengths[at.slices]) *
                              direction[at.index];
        next = nonnegative ? (next < 0 ? 0 : next) : next;
        x[at.index] = next;
        values[0] = (next - old) * (next - old);
        values[1] = next * next;
    }
    add_to_sums(sums_of(lines, sums), scratch, 2, values);
}

// to = keep * to + gain * from, each factor 1 or else one for each slice; with a null `from` it
// changes nothing. Sums the result times itself, or times `from` if there is a `keep`.
LINES_KERNEL blend(Lines lines, global Part *restrict to, global const Part *restrict keep,
                   global const Part *restrict from, global const Part *restrict gain, float sign,
                   global Part *sums) {
    local Part scratch[LINE_ITEMS];
    const Item at = item_in(lines);
    Part value = at.exists ? to[at.index] : 0;
    if (at.exists && from) {
        value = (keep ? keep[at.slices] : 1) * value +
                sign * (gain ? gain[at.slices] : 1) * from[at.index];
        to[at.index] = value;
    }
    value *= keep && at.exists ? from[at.index] : value;
    add_to_sums(sums_of(lines, sums), scratch, 1, &value);
}

// CGLS's two ratios. With `of_gradient`, the latest sum is the gradient's squared norm, which gives
// the factor of the old direction and is kept in `last`. Otherwise the sum is the projected
// direction's squared norm, which gives the step length. That length is the exact minimum along the
// direction, from the direction's product with the gradient. The textbook's form is equal only
// without rounding, and diverges in float32.
LINES_KERNEL cgls_ratio(global float *ratios, global float *last, global const float *totals,
                        int first_norm, int first_product, global const float *active, int planes,
                        int slices, int coupled, int of_gradient) {
    const int slice = get_global_id(0);
    if (slice >= planes) {
        return;
    }
    float norm = 0, product = 0;
    for (int k = coupled ? 0 : slice; k < (coupled ? slices : slice + 1); k++) {
        norm += totals[first_norm + k];
        product += totals[first_product + k];
    }
    const float above = of_gradient ? norm : product, below = of_gradient ? last[slice] : norm;
    ratios[slice] = active[slice] != 0 && below > 1e-30f ? above / below : 0;
    last[slice] = of_gradient ? norm : last[slice];
}
