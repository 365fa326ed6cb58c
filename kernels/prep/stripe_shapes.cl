// Finds the stripes that stripe_fit.cl misses: wide stripes by their edges, soft stripes as bumps
// on a straight line, and stripes that only some bands show.
#include "linop/lanes.cl"
#include "prep/stripe_common.cl"

#define MOST_SAMPLED 63
#define HIGHEST_BUMP 0.15f // of the line integral

#define NARROWEST_PAIRED 8 // columns

// The loop's bounds are not clamped: with clamps, NVIDIA's compiler (driver 580) overran the row.
#define EACH_NEIGHBOUR(k, reach, at, width)                                                        \
    for (int k = -(reach); k <= (reach); k++)                                                      \
        if ((uint)(at.x + k) < (width))

// A column's step is how far its rise to the next column differs from the nearby rises. Its bar is
// the threshold that the step must exceed to count.
LINES_KERNEL find_steps(global float *restrict steps, global float *restrict bars,
                        global const float16 *restrict profiles, int width) {
    EACH_COLUMN(at, index, width)
    profiles += index - at.x;
    const float2 step =
        band_consensus(rise(profiles, at.x, width) - usual_rise(profiles, at.x, width));
    steps[index] = at.x < width - 1 ? step.x : 0;
    bars[index] = 4 * step.y;
}

LINES_KERNEL find_quartiles(global float *quartiles, global const float *restrict steps,
                            int width) {
    EACH_COLUMN(at, index, width)
    const float own = steps[index];
    int below = 0, not_above = 0;
    for (long other = index - at.x; other < index - at.x + width; other++) {
        below += steps[other] < own;
        not_above += steps[other] <= own;
    }
    for (int k = 0; k < 2; k++) {
        const int rank = (2 * k + 1) * width / 4;
        if (below <= rank && rank < not_above) {
            quartiles[2 * at.line + k] = own;
        }
    }
}

// Keeps the steps beside a step that exceeds its bar and stands out in its row, unless nearby steps
// cancel them, as at a narrow stripe. A stripe also leaves the slope as it is, which the edge of a
// rod or a tube round the axis does not.
LINES_KERNEL keep_lasting_steps(global float *restrict kept, global const float *restrict steps,
                                global const float *restrict bars,
                                global const float2 *restrict quartiles,
                                global const float16 *restrict profiles,
                                global const uchar *restrict walls, int width) {
    EACH_COLUMN(at, index, width)
    profiles += index - at.x;
    const float2 quartile = quartiles[at.line];
    bool is_near = false;
    float net = 0;
    EACH_NEIGHBOUR(k, 3, at, width) {
        const float step = steps[index + k];
        net += step;
        is_near |= abs(k) <= 1 && fabs(step) > bars[index + k] &&
                   fabs(step - (quartile.x + quartile.y) / 2) > 4 * (quartile.y - quartile.x);
    }
    const float bend =
        band_median(rise(profiles, at.x + 3, width) - rise(profiles, at.x - 3, width));
    kept[index] = is_near && walls[index] != STILL_WALL && net / steps[index] > 0.5f &&
                          fabs(net) > 5 * fabs(bend)
                      ? steps[index]
                      : 0;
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

// Steps that cancel are the edges of a stripe; a lone step belongs to the sample. An item takes a
// row, and turns its steps into column offsets in place.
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
            steps[x] = x < last && last - first >= NARROWEST_PAIRED
                           ? sum - left_over * (x + 1 - first) / (last + 1 - first)
                           : 0;
        }
        first = last;
    }
}

LINES_KERNEL subtract_paired(global float16 *restrict profiles,
                             global const float *restrict offsets, int width) {
    EACH_COLUMN(at, index, width)
    profiles[index] -= at.x > 0 ? offsets[index - 1] : 0;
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

// For each band: how far a column is above the straight line through `window` round it, how far the
// window's ends scatter about that line, and how much their slopes differ over half of it. Every
// `step`-th column is looked at. Here the lanes are bands.
LINES_KERNEL measure_bumps(global Lanes *restrict heights, global Lanes *restrict scatters,
                           global Lanes *restrict bends, global const Lanes *restrict profiles,
                           int width, int window, int step) {
    const int parts = 16 / LANES, reach = window / 2 / step, count = 2 * reach + 1;
    const int outer = reach / 2 + 1, outer_rises = max(outer - 1, 1);
    EACH_COLUMN(at, index, width * parts)
    profiles += index - at.x + at.x % parts;
#define SAMPLE(k) profiles[reflected(at.x / parts + ((k)-reach) * step, width) * parts]
    Lanes near[MOST_SAMPLED];
    for (int k = 0; k + 1 < count; k++) {
        near[k] = SAMPLE(k + 1) - SAMPLE(k);
    }
    const Lanes slope = median_of(near, count - 1);
    bends[index] = reach * (median_of(near, outer_rises) -
                            median_of(near + count - 1 - outer_rises, outer_rises));
    for (int k = 0; k < count; k++) {
        near[k] = SAMPLE(reach) - SAMPLE(k) + slope * (k - reach);
    }
    const Lanes height = median_of(near, count);
    for (int k = 0; k < count; k++) {
        near[k] = fabs(near[k] - height);
    }
    heights[index] = height;
    scatters[index] = fmax(median_of(near, outer), median_of(near + count - outer, outer));
}

// `verdicts` are the common height, the bands' disagreement on it, the scatter, and the bend. A
// wall that crosses the axis makes a bump in most bands, and only the outermost ones disagree.
LINES_KERNEL judge_bumps(global float4 *restrict verdicts, global const float16 *restrict heights,
                         global const float16 *restrict scatters,
                         global const float16 *restrict bends, int width) {
    EACH_COLUMN(at, index, width)
    const float2 common = band_consensus(heights[index]);
    const Bands deviations = {fabs(heights[index] - common.x)};
    float mean = 0;
    for (int band = 0; band < BANDS; band++) {
        mean += deviations.each[band] / BANDS;
    }
    verdicts[index] = (float4)(common.x, fmax(common.y, 0.8f * mean), band_median(scatters[index]),
                               fabs(band_median(bends[index])));
}

// A bump is a stripe only if it stands out. An object near the axis also stands out, but its flanks
// move from band to band, or it is higher than a stripe from dirt can be.
LINES_KERNEL choose_bumps(global uchar *restrict is_stripe, global const float4 *restrict verdicts,
                          int width, int reach) {
    EACH_COLUMN(at, index, width)
    float2 most = 0;
    EACH_NEIGHBOUR(k, reach, at, width) {
        most = fmax(most, fabs(verdicts[index + k].xy));
    }
    const float4 own = verdicts[index];
    is_stripe[index] =
        most.x < HIGHEST_BUMP &&
        fabs(own.x) > 1.5f * fmax(own.y, own.z) + own.w / 2 + 8 * fmax(most.y - 3 * own.z, 0);
}

// Subtracts the chosen bumps, with their flanks.
LINES_KERNEL subtract_bumps(global float16 *restrict profiles,
                            global const float4 *restrict verdicts,
                            global const uchar *restrict is_stripe, int width, int flank) {
    EACH_COLUMN(at, index, width)
    bool is_near = false;
    EACH_NEIGHBOUR(k, flank, at, width) {
        is_near |= is_stripe[index + k];
    }
    profiles[index] -= is_near ? verdicts[index].x : 0;
}

// A pixel that responds wrongly to some brightness leaves a spike in a run of bands: curvatures of
// 1, -2 and 1 times its height, which no edge has. Still walls go back to what was `found`.
LINES_KERNEL remove_spikes(global float16 *restrict to, global const float16 *restrict profiles,
                           global const float16 *restrict found, global const uchar *restrict walls,
                           int width) {
    EACH_COLUMN(at, index, width)
    profiles += index - at.x;
    const float16 left = curvature(profiles, at.x - 1, width),
                  right = curvature(profiles, at.x + 1, width);
    const float16 middle = curvature(profiles, at.x, width) / -2;
    const float16 heights =
        fmax(fmin(fmin(left, right), middle), 0) + fmin(fmax(fmax(left, right), middle), 0);
    Bands change;
    for (int band = 0; band < 16; band++) {
        change.each[band] = median_of_bands(heights, clamp(band - 2, 0, BANDS - 5), 5);
    }
    to[index] = walls[index] == STILL_WALL ? found[index] : profiles[at.x] - change.all;
}
