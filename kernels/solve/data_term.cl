// The dual variable q of the data term |Ax - b|^2 / 2 in Chambolle-Pock.

#include "solve/parts.cl"

// On entry `work` is A times the new estimate. `residual` is the relaxed iterate's residual,
// updated by linearity, which saves a second projection. With `steps`, q is updated here. Without
// `steps`, `work` becomes the direction that a filter will scale. Sums the misfit and data^2.
LINES_KERNEL compare_with_data(Lines lines, global Part *restrict work,
                               global Part *restrict residual, global Part *restrict q,
                               global const Part *restrict data, global const Part *restrict steps,
                               float relaxation, int is_first, global Part *sums) {
    local Part scratch[2 * LINE_ITEMS];
    const Item at = item_in(lines);
    Part values[2] = {0, 0};
    if (at.exists) {
        const Part measured = data[at.index], fresh = work[at.index] - measured;
        const Part old = is_first ? fresh : residual[at.index], dual = q[at.index];
        const Part direction = relaxation * (2 * fresh - old - dual);
        residual[at.index] = old + relaxation * (fresh - old);
        if (steps) {
            q[at.index] = dual + steps[at.index] * direction;
        } else {
            work[at.index] = direction;
        }
        values[0] = fresh * fresh;
        values[1] = measured * measured;
    }
    add_to_sums(sums_of(lines, sums), scratch, 2, values);
}

// At the minimiser q equals the residual, so a start that fits the data well takes its residual as
// q. From a poor start that would overshoot. `totals` has the misfits, then the squared data.
LINES_KERNEL adopt_residual(Lines lines, global Part *restrict q,
                            global const Part *restrict residual,
                            global const Part *restrict totals, int slice_parts) {
    const Item at = item_in(lines);
    if (at.exists) {
        q[at.index] = totals[at.slices] < 0.01f * totals[slice_parts + at.slices]
                          ? residual[at.index]
                          : q[at.index];
    }
}
