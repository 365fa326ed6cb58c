// Combines each element over a stack of frames, which is a padded image of keys with the frames
// along z. A NaN in any frame makes the result NaN.

#include "image/rank.cl"

enum { MEAN, MEDIAN, SIGMA_CLIP }; // mirrors Combination in lib/image/frames.h

inline Floats real_of(Ints keys) {
    return CONVERT(float, values_of(keys));
}

// Statistics of the values from `low` to `high`.
typedef struct {
    Floats count, mean, deviation;
} Kept;

inline Kept keep(global const int *corner, int4 padded, int4 taps, Floats low, Floats high,
                 bool wants_deviation) {
    Ints keys;
    Kept kept = {0, 0, 0};
    Floats lost = 0; // Kahan's compensation
    EACH_IN_WINDOW(keys) {
        const Floats value = real_of(keys);
        const Ints is_out = (value < low) | (value > high);
        const Floats term = (is_out ? 0 : value) - lost, sum = kept.mean + term;
        lost = fabs(sum) < INFINITY ? (sum - kept.mean) - term : 0;
        kept.mean = sum;
        kept.count += is_out ? (Floats)0 : 1;
    }
    kept.mean /= kept.count;
    if (wants_deviation) {
        EACH_IN_WINDOW(keys) {
            const Floats value = real_of(keys), difference = value - kept.mean;
            kept.deviation += (value < low) | (value > high) ? 0 : difference * difference;
        }
    }
    kept.deviation = sqrt(kept.deviation / kept.count);
    return kept;
}

// Repeatedly drops the values over `sigma` deviations from the mean, as scipy.stats.sigmaclip does.
inline Floats clipped_mean(global const int *corner, int4 padded, int4 taps, float sigma) {
    Floats low = -INFINITY, high = INFINITY, before = -1;
    Kept kept = keep(corner, padded, taps, low, high, true);
    while (ANY(kept.count != before)) {
        const Floats reach = sigma * kept.deviation + 0x1p-22f * fabs(kept.mean);
        before = kept.count;
        low = kept.mean - reach > low ? kept.mean - reach : low;
        high = kept.mean + reach < high ? kept.mean + reach : high;
        kept = keep(corner, padded, taps, low, high, true);
    }
    return kept.mean;
}

inline Floats median_of(global const int *corner, int4 padded, int4 taps) {
    const Ints upper = select_rank(corner, padded, taps, taps.z / 2);
    Ints keys, below = 0, lower = INT_MIN, greatest = INT_MIN;
    EACH_IN_WINDOW(keys) {
        below += keys < upper ? (Ints)1 : 0;
        lower = max(lower, keys < upper ? keys : INT_MIN);
        greatest = max(greatest, keys);
    }
    const Floats middle =
        0.5f * real_of(upper) + 0.5f * real_of(below > (taps.z - 1) / 2 ? lower : upper);
    return isnan(real_of(greatest)) ? NAN : middle;
}

RUNS_KERNEL combine(global float *restrict out, global const int *restrict frames, int4 padded,
                    int4 size, int method, float sigma) {
    const Spot at = spot_in(size);
    if (at.exists) {
        global const int *corner = frames + index_in(padded, 0, at.y, at.x);
        const int4 taps = (int4)(1, 1, padded.z, 0);
        store_floats(out + index_in(size, 0, at.y, at.x),
                     method == MEDIAN ? median_of(corner, padded, taps)
                     : method == MEAN ? keep(corner, padded, taps, -INFINITY, INFINITY, false).mean
                                      : clipped_mean(corner, padded, taps, sigma),
                     size.x - at.x);
    }
}
