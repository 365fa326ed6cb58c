// Changing the type of a dense array.

#include "device/common.cl"

#define SCANNED 256 // elements for each item of measure_range; mirrors lib/device/rescale.c

// Integers that are ordered as the floats are.
inline int ordered(float value) {
    return as_int(value) < 0 ? as_int(value) ^ INT_MAX : as_int(value);
}

// Widens `range` to include the finite values.
LINES_KERNEL measure_range(global int *range, global const Input *restrict values, long count) {
    const long first = (long)get_global_id(0) * SCANNED;
    const long end = min(first + SCANNED, count);
    float8 least = INFINITY, most = -INFINITY;
    for (long i = first; i < end; i += i + 8 <= end ? 8 : 1) {
        const float8 some =
            i + 8 <= end ? convert_float8(vload8(0, values + i)) : (float8)values[i];
        const int8 is_finite = fabs(some) < INFINITY;
        least = is_finite & (some < least) ? some : least;
        most = is_finite & (some > most) ? some : most;
    }
    const float4 lows = min(least.lo, least.hi), highs = max(most.lo, most.hi);
    const int low = ordered(min(min(lows.x, lows.y), min(lows.z, lows.w)));
    const int high = ordered(max(max(highs.x, highs.y), max(highs.z, highs.w)));
    if (low < range[0]) {
        atomic_min(range, low);
    }
    if (high > range[1]) {
        atomic_max(range + 1, high);
    }
}

// TOP is the output's largest value, or undefined for floats. NaN becomes 0.
// `found` mirrors Misfits of lib/device/rescale.h.
LINES_KERNEL rescale(global Output *restrict out, global const Input *restrict values, long count,
                     float low, float factor, global int *found) {
    const long index = get_global_id(0);
    if (index >= count) {
        return;
    }
    const float value = values[index];
#ifdef TOP
    const float level = (value - low) * factor + 0.5f;
    out[index] = level > 0 ? (level < TOP ? (int)level : TOP) : 0;
    if (!(fabs(value) < INFINITY)) {
        found[0] = 1;
    } else if (level < 0 || level > TOP + 1) {
        found[1] = 1;
    }
#else
    out[index] = value;
#endif
}
