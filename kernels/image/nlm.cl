// Non-local means. The patch has the radii PX, PY and PZ; if AS_SKIMAGE is 1, it lacks its first
// element along each axis. An item takes ROWS rows, whose patches share the sums over their rows.

#include "device/runs.cl"

#define BEFORE(radius) ((radius) - (AS_SKIMAGE && (radius) > 0))
#define SIDE(radius) (BEFORE(radius) + 1 + (radius))
#define LINES (ROWS + SIDE(PY) - 1)

// The squared differences along one row of two patches, through all their slices.
inline Floats row_distance(global const float *own, long shift, int4 padded) {
    Floats sum = 0;
    EACH(z, SIDE(PZ)) {
        EACH(x, SIDE(PX)) {
            global const float *at = own + index_in(padded, z - BEFORE(PZ), 0, x - BEFORE(PX));
            const Floats difference = load_floats(at) - load_floats(at + shift);
            sum += difference * difference;
        }
    }
    return sum;
}

#if AS_SKIMAGE
// Schraudolph's 2^-x, which is linear between powers of two, cut off at e^-5.
inline Floats halved(Floats x) {
    const Ints bits = (127 << 23) - 8 * 60801 - CONVERT(int, (x < 100 ? x : 100) * 0x1p23f);
    return x > 5 * M_LOG2E_F ? 0 : REINTERPRET(float, bits);
}
#else
// 2^-x for x from 0 on, within 4e-6. A CPU's exp2 would take most of the kernel's time.
inline Floats halved(Floats x) {
    x = x < 100 ? x : 100;
    const Floats rounded = x + 0x1.8p23f, t = ((rounded - 0x1.8p23f) - x) * M_LN2_F;
    const Floats power =
        1 + t * (1 + t * (1 / 2.0f + t * (1 / 6.0f + t * (1 / 24.0f + t * (1 / 120.0f)))));
    return REINTERPRET(float, REINTERPRET(int, power) - (REINTERPRET(int, rounded) << 23));
}
#endif

// A neighbour's weight is 2^-max(distance * gain - allowance, 0).
RUNS_KERNEL nonlocal_means(global float *restrict out, global const float *restrict in, int4 size,
                           int4 padded, int4 taps, float gain, float allowance) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const int4 reach = taps / 2, search = reach - (int4)(PX, PY, PZ, 0);
    in += index_in(padded, at.z + reach.z, at.y + reach.y, at.x + reach.x);
    Floats sums[ROWS], weights[ROWS];
    EACH(row, ROWS) {
        sums[row] = weights[row] = 0;
    }
    for (int z = -search.z; z <= search.z; z++) {
        for (int y = -search.y; y <= search.y; y++) {
#pragma unroll 1
            for (int x = -search.x; x <= search.x; x++) {
                const long shift = index_in(padded, z, y, x);
                Floats lines[LINES];
                EACH(line, LINES) {
                    lines[line] = row_distance(in + (line - BEFORE(PY)) * padded.x, shift, padded);
                }
                EACH(row, ROWS) {
                    Floats distance = 0;
                    EACH(line, SIDE(PY)) {
                        distance += lines[row + line];
                    }
                    const Floats excess = distance * gain - allowance;
                    const Floats weight = halved(excess > 0 ? excess : 0);
                    global const float *own = in + row * padded.x;
                    weights[row] += weight;
                    sums[row] += weight * (load_floats(own + shift) - load_floats(own));
                }
            }
        }
    }
    EACH(row, ROWS) {
        if (at.y + row < size.y) {
            store_floats(out + index_in(size, at.z, at.y + row, at.x),
                         load_floats(in + row * padded.x) + sums[row] / weights[row],
                         size.x - at.x);
        }
    }
}
