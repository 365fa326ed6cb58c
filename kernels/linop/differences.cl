// The gradient, the divergence and their symmetrised pair, as the solvers take them.

#include "linop/differences_plain.cl"

#include "solve/variation_steps.cl"

RUNS_KERNEL differentiate(global Part *restrict out, global const Part *restrict in, int4 size,
                          int symmetric, int transposed, float gain) {
    const Spot spot = spot_in(size);
    if (!spot.exists) {
        return;
    }
    const Site at = site_at(size, spot.z, spot.y, spot.x);
    if (transposed && !symmetric) {
        out[at.index] = gain * divergence_at(in, at);
        return;
    }
    EACH(i, AXES) {
        if (transposed || !symmetric) {
            out[i * at.count + at.index] =
                gain * (transposed ? symmetric_divergence(in, at, i) : forward(in, at, i));
            continue;
        }
        EACH(j, i + 1) {
            out[pair_index(i, j) * at.count + at.index] = gain * symmetric_difference(in, at, i, j);
        }
    }
}
