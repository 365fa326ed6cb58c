// Takes the stripes out of the profiles from stripe_bands.cl, which are (row, column, band).
// A stripe shows alike in all bands, while the sample's edges move from band to band, so every
// change rests on a median over the bands.
#include "common.cl"
#include "lanes.cl"
#include "medians.cl"

#define BANDS 15
#define SIGNIFICANT 4 // times a spread
#define MOST_SAMPLED 63

typedef union {
    float16 all;
    float each[16];
} Bands;

// Of the bands from `first`.
inline float median_of_bands(float16 values, int first, int count) {
    const Bands bands = {values};
    float16 not_above = 0;
    for (int i = first; i < first + count; i++) {
        not_above += bands.each[i] <= values ? (float16)1 : 0;
    }
    const float16 upper = not_above > count / 2 ? values : INFINITY;
    const float8 eight = fmin(upper.lo, upper.hi);
    const float4 four = fmin(eight.lo, eight.hi);
    return fmin(fmin(four.x, four.y), fmin(four.z, four.w));
}

inline float band_median(float16 values) {
    return median_of_bands(values, 0, BANDS);
}

// An offset that a column may have, and the size that it must exceed to be believed.
inline void give_evidence(global float *offsets, global float *bars, long at, float16 by_band,
                          float spread) {
    offsets[at] = band_median(by_band);
    bars[at] = SIGNIFICANT * fmax(band_median(fabs(by_band - offsets[at])), spread);
}

#define EACH_COLUMN(at, index, width)                                                              \
    const Place at = place_in_lines(width);                                                        \
    const long index = (long)at.line * width + at.x;                                               \
    if (at.x >= width) {                                                                           \
        return;                                                                                    \
    }

// How far the rise from each column to the next differs from the rises round it.
LINES_KERNEL find_steps(global float *offsets, global float *bars,
                        global const float16 *restrict profiles, int width) {
    EACH_COLUMN(at, index, width)
    profiles += index - at.x;
    float16 rises[5];
#pragma unroll
    for (int k = 0; k < 5; k++) {
        const int x = reflected(at.x + k - 2, width - 1);
        rises[k] = profiles[x + 1] - profiles[x];
    }
    give_evidence(offsets, bars, index, at.x < width - 1 ? rises[2] - MEDIAN_OF_FIVE(rises) : 0, 0);
}

LINES_KERNEL find_wide_stripes(global float *offsets, global float *bars,
                               global const float16 *restrict residuals,
                               global const float16 *restrict spreads, int width) {
    EACH_COLUMN(at, index, width)
    give_evidence(offsets, bars, index, residuals[index], band_median(spreads[index]));
}

LINES_KERNEL find_quartiles(global float *quartiles, global const float *restrict offsets,
                            int width) {
    EACH_COLUMN(at, index, width)
    const float own = offsets[index];
    offsets += index - at.x;
    int8 below = 0, same = 0;
    int x = 0;
    for (; x + 8 <= width; x += 8) {
        below -= vload8(0, offsets + x) < own;
        same -= vload8(0, offsets + x) == own;
    }
    for (; x < width; x++) {
        below.s0 += offsets[x] < own;
        same.s0 += offsets[x] == own;
    }
    const int8 sums = (int8)(below.lo + below.hi, same.lo + same.hi);
    const int first = sums.s0 + sums.s1 + sums.s2 + sums.s3;
    const int end = first + sums.s4 + sums.s5 + sums.s6 + sums.s7;
    for (int k = 0; k < 2; k++) {
        const int rank = (2 * k + 1) * width / 4;
        if (first <= rank && rank < end) {
            quartiles[2 * at.line + k] = own;
        }
    }
}

// Keeps the offsets within `reach` of one that clears its bar and stands out in its row.
LINES_KERNEL keep_outliers(global float *restrict kept, global const float *restrict offsets,
                           global const float *restrict bars,
                           global const float2 *restrict quartiles, int width, int reach) {
    EACH_COLUMN(at, index, width)
    const float2 quartile = quartiles[at.line];
    bool is_near = false;
    for (int k = max(-reach, -at.x); k <= min(reach, width - 1 - at.x); k++) {
        const float offset = offsets[index + k];
        is_near |= fabs(offset) > bars[index + k] && fabs(offset - (quartile.x + quartile.y) / 2) >
                                                         SIGNIFICANT * (quartile.y - quartile.x);
    }
    kept[index] = is_near ? offsets[index] : 0;
}

// The last of some steps from `first` on that cancel within `widest` columns, or else `first`.
inline int closing_step(global const float *steps, int first, int width, int widest) {
    float sum = steps[first], most = fabs(sum);
    for (int x = first + 1; x < min(first + widest + 1, width); x++) {
        sum += steps[x];
        most = fmax(most, fabs(sum));
        if (fabs(sum) < 0.2f * most) {
            return x;
        }
    }
    return first;
}

// Steps that cancel bound a stripe; a lone one is the sample's. An item takes a row, in place: from
// steps to the offsets of the columns after them.
LINES_KERNEL pair_steps(global float *steps, int rows, int width, int widest) {
    const int row = place_in_lines(rows).x;
    steps += (long)row * width;
    for (int first = 0; row < rows && first < width; first++) {
        if (steps[first] == 0) {
            continue;
        }
        const int last = closing_step(steps, first, width, widest);
        float left_over = 0, sum = 0;
        for (int x = first; x <= last; x++) {
            left_over += steps[x];
        }
        for (int x = first; x <= last; x++) {
            sum += steps[x];
            steps[x] = x < last ? sum - left_over * (x + 1 - first) / (last + 1 - first) : 0;
        }
        first = last;
    }
}

LINES_KERNEL subtract_offsets(global float16 *restrict profiles,
                              global const float *restrict offsets, int width, int lag) {
    EACH_COLUMN(at, index, width)
    profiles[index] -= at.x >= lag ? offsets[index - lag] : 0;
}

inline Lanes median_of(const Lanes *values, int count) {
    Lanes median = INFINITY;
    for (int i = 0; i < count; i++) {
        Lanes not_above = 0;
        for (int j = 0; j < count; j++) {
            not_above += values[j] <= values[i] ? (Lanes)1 : 0;
        }
        median = not_above > count / 2 && values[i] < median ? values[i] : median;
    }
    return median;
}

inline Lanes least_of(const Lanes *values, int count) {
    Lanes least = INFINITY;
    for (int i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
    }
    return least;
}

// How far each column is from the median of `window` round it, of which every `step`-th is looked
// at. A slope hides stripes from a median, so it is taken out first; but curves then pass for
// stripes, so that result must stand out from the rest of the window. For wide stripes that is left
// to the caller, which gets `spreads`. Here the lanes are bands.
LINES_KERNEL measure_residuals(global Lanes *restrict residuals, global Lanes *restrict spreads,
                               global const Lanes *restrict profiles, int width, int window,
                               int step) {
    const int parts = 16 / LANES, reach = window / 2 / step, count = 2 * reach + 1;
    EACH_COLUMN(at, index, (width * parts))
    profiles += index - at.x + at.x % parts;
    const int x = at.x / parts;
    Lanes near[MOST_SAMPLED];
    Lanes previous = profiles[reflected(x - reach * step, width) * parts];
    for (int k = 0; k + 1 < count; k++) {
        const Lanes next = profiles[reflected(x + (k + 1 - reach) * step, width) * parts];
        near[k] = next - previous;
        previous = next;
    }
    const Lanes slope = median_of(near, count - 1), own = profiles[x * parts];
    for (int k = 0; k < count; k++) {
        near[k] = profiles[reflected(x + (k - reach) * step, width) * parts] - own;
    }
    const Lanes plain = spreads ? 0 : -median_of(near, count);
    for (int k = 0; k < count; k++) {
        near[k] -= slope * (k - reach);
    }
    const Lanes level = -median_of(near, count);
    for (int k = 0; k < count; k++) {
        near[k] = fabs(near[k] + level);
    }
    const int outer = reach / 2 + 1;
    if (spreads) {
        residuals[index] = level;
        spreads[index] = fmax(median_of(near, outer), median_of(near + count - outer, outer));
    } else {
        const Lanes spread =
            fmax(median_of(near, count),
                 fmax(least_of(near, outer), least_of(near + count - outer, outer)));
        residuals[index] = fabs(level) > 5 * spread ? level : plain;
    }
}

// With `by_band`, the change may vary with the brightness, as a pixel's nonlinear response does.
LINES_KERNEL subtract_residuals(global float16 *restrict profiles,
                                global const float16 *restrict residuals, int width, int by_band) {
    EACH_COLUMN(at, index, width)
    const float common = band_median(residuals[index]);
    Bands change = {common};
    for (int band = 0; by_band && band < 16; band++) {
        const float local_median =
            median_of_bands(residuals[index], clamp(band - 4, 0, BANDS - 9), 9);
        change.each[band] = clamp(local_median, fmin(2 * common, 0), fmax(2 * common, 0));
    }
    profiles[index] -= change.all;
}
