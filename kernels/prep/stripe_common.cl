// Helpers for the kernels that remove stripes from the profiles of stripe_bands.cl. The profiles
// are (row, column, band). A stripe is the same in all bands, while the sample's edges move from
// band to band.
#include "device/common.cl"
#include "prep/medians.cl"

#define BANDS 15

enum { NO_WALL, MOVING_WALL, STILL_WALL }; // See stripe_walls.cl.

typedef union {
    float16 all;
    float each[16];
} Bands;

// The median of `count` bands from `first`.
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

// The median, and the median deviation from it.
inline float2 band_consensus(float16 values) {
    const float median = band_median(values);
    return (float2)(median, band_median(fabs(values - median)));
}

// The difference from column x to the next.
inline float16 rise(global const float16 *profile, int x, int width) {
    x = reflected(x, width - 1);
    return profile[x + 1] - profile[x];
}

inline float16 usual_rise(global const float16 *profile, int x, int width) {
    float16 rises[5];
#pragma unroll
    for (int k = 0; k < 5; k++) {
        rises[k] = rise(profile, x + k - 2, width);
    }
    return MEDIAN_OF_FIVE(rises);
}

// The second difference; 0 at the ends.
inline float16 curvature(global const float16 *profile, int x, int width) {
    return x > 0 && x < width - 1 ? profile[x - 1] - 2 * profile[x] + profile[x + 1] : 0;
}

#define EACH_COLUMN(at, index, width)                                                              \
    const Place at = place_in_lines(width);                                                        \
    const long index = (long)at.line * (width) + at.x;                                             \
    if (at.x >= (width)) {                                                                         \
        return;                                                                                    \
    }
