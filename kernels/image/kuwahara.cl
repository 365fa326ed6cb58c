// The Kuwahara filter: the mean of the least varying box that has the element as a corner.

#include "device/runs.cl"

RUNS_KERNEL kuwahara(global float *restrict out, global const float *restrict in, int4 size,
                     int4 padded, int4 taps) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const int4 radius = taps / 2;
    const float share = 1.0f / ((radius.x + 1) * (radius.y + 1) * (radius.z + 1));
    in += index_in(padded, at.z, at.y, at.x);
    // Sum the differences from the element, so that an offset in the data costs no accuracy.
    const Floats own = load_floats(in + index_in(padded, radius.z, radius.y, radius.x));
    Floats least = INFINITY, best = 0;
    for (int box = 0; box < (radius.z > 0 ? 8 : 4); box++) {
        const int4 first = (int4)(box & 1, box >> 1 & 1, box >> 2, 0) * radius;
        Floats sum = 0, squares = 0;
        for (int z = first.z; z <= first.z + radius.z; z++) {
            for (int y = first.y; y <= first.y + radius.y; y++) {
                for (int x = first.x; x <= first.x + radius.x; x++) {
                    const Floats difference = load_floats(in + index_in(padded, z, y, x)) - own;
                    sum += difference;
                    squares += difference * difference;
                }
            }
        }
        const Floats mean = sum * share, spread = squares - sum * mean;
        best = spread < least ? mean : best;
        least = spread < least ? spread : least;
    }
    store_floats(out + index_in(size, at.z, at.y, at.x), own + best, size.x - at.x);
}
