// Finds the offset of each column that leaves the bands least curved, with few nonzero offsets.
// Curvatures and offsets both get robust penalties, minimised by iteratively reweighted least
// squares. Over the rounds the penalties change from absolute values, which have one minimum, to
// logarithms, which leave the sample's own features alone. A softening term that halves each round
// keeps the fit from settling early.
#include "prep/stripe_common.cl"

#define CURVATURE_WEIGHT 1.5f
#define CHANGE_WEIGHT 0.5f // of the offsets' differences
#define OFFSET_WEIGHT 0.2f

// Where the slope differs between the two sides, both near and far, the sample has an edge, so the
// curvature there is no evidence of a stripe. `measures` are the size of the common curvature, the
// bands' disagreement on that curvature, the bend and the value.
LINES_KERNEL measure_bends(global float16 *restrict bends, global float4 *restrict measures,
                           global float *restrict offsets, global const float16 *restrict profiles,
                           int width) {
    EACH_COLUMN(at, index, width)
    profiles += index - at.x;
#define SLOPE(k) usual_rise(profiles, clamp(at.x + (k), 0, width - 2), width)
    const float16 bend = fmin(fabs(SLOPE(2) - SLOPE(-3)), 2 * fabs(SLOPE(6) - SLOPE(-7)));
    const float2 common = band_consensus(curvature(profiles, at.x, width));
    bends[index] = bend;
    measures[index] = (float4)(fabs(common.x), common.y, band_median(bend),
                               fmax(fabs(profiles[at.x].s0), fabs(profiles[at.x].se)));
    offsets[index] = 0;
}

// The median and the greatest of each measure in a row.
LINES_KERNEL summarise_rows(global float *restrict summaries,
                            global const float4 *restrict measures, int width) {
    EACH_COLUMN(at, index, width)
    const float4 own = measures[index];
    int4 below = 0, not_above = 0;
    for (long other = index - at.x; other < index - at.x + width; other++) {
        below -= measures[other] < own;
        not_above -= measures[other] <= own;
    }
    const int4 is_median = below <= width / 2 && not_above > width / 2;
    const int8 wanted = (int8)(is_median, not_above == width);
#pragma unroll
    for (int k = 0; k < 8; k++) {
        if (((const int *)&wanted)[k]) {
            summaries[8 * at.line + k] = ((const float *)&own)[k % 4];
        }
    }
}

// In units of a row's greatest value, as the offsets are.
typedef struct {
    float unit, usual_bend;
    float offset, curvature; // below which each penalty is a square
} Scales;

inline Scales scales_of(float8 summary, float softening) {
    const float unit = fmax(summary.s7, 0x1p-100f), usual_offset = 0.8f * summary.s0 / unit + 1e-4f;
    softening *= summary.s4 / unit;
    const Scales scales = {unit, summary.s2, usual_offset + softening,
                           summary.s1 / unit + 1e-4f + 0.1f * usual_offset + softening};
    return scales;
}

#define PENALTY_WEIGHT(square, exponent) native_exp2((exponent)*native_log2(square))

// For each column's second difference: its weight, and the weight times the bands' estimate.
LINES_KERNEL weigh_curvatures(global float2 *restrict terms, global const float *restrict offsets,
                              global const float16 *restrict profiles,
                              global const float16 *restrict bends,
                              global const float8 *restrict summaries, int width, float softening,
                              float exponent) {
    EACH_COLUMN(at, index, width)
    if (at.x == 0 || at.x == width - 1) {
        terms[index] = 0;
        return;
    }
    const Scales scales = scales_of(summaries[at.line], softening);
    const float16 seen = curvature(profiles + index - at.x, at.x, width) / scales.unit;
    const float16 misfit = seen - (offsets[index - 1] - 2 * offsets[index] + offsets[index + 1]);
    const float16 doubt = 2 * fmax(bends[index] - 3 * scales.usual_bend, 0) / scales.unit;
    const Bands weights = {PENALTY_WEIGHT(
        misfit * misfit + doubt * doubt + scales.curvature * scales.curvature, exponent)};
    const Bands values = {seen};
    float2 sum = 0;
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
        sum += weights.each[band] * (float2)(1, values.each[band]);
    }
    terms[index] = sum * (CURVATURE_WEIGHT / BANDS);
}

// The normal equations: the diagonal, the two entries to its right, and the right-hand side.
LINES_KERNEL form_equations(global float4 *restrict equations, global const float2 *restrict terms,
                            global const float *restrict offsets,
                            global const float8 *restrict summaries, int width, float softening,
                            float exponent) {
    EACH_COLUMN(at, index, width)
    const float least = scales_of(summaries[at.line], softening).offset, own = offsets[index];
    const bool has_left = at.x > 0, has_right = at.x < width - 1;
    const float2 left = terms[index - has_left], right = terms[index + has_right],
                 middle = terms[index];
    const float4 sizes =
        (float4)(own - offsets[index - has_left], own - offsets[index + has_right], own, 0);
    const float4 priors =
        PENALTY_WEIGHT(sizes * sizes + least * least, exponent) *
        (float4)(CHANGE_WEIGHT * has_left, CHANGE_WEIGHT * has_right, OFFSET_WEIGHT, 0);
    equations[index] =
        (float4)(left.x + 4 * middle.x + right.x + priors.x + priors.y + priors.z,
                 -2 * (middle.x + right.x) - priors.y, right.x, left.y - 2 * middle.y + right.y);
}

#define FETCHED 16 // equations, so that a GPU waits for memory once for them all

// An item takes a row. The factors replace the equations.
LINES_KERNEL solve_equations(global float *restrict offsets, global float4 *restrict equations,
                             int rows, int width) {
    const int row = place_in_lines(rows).x;
    if (row >= rows) {
        return;
    }
    offsets += (long)row * width;
    equations += (long)row * width;
    float4 fetched[FETCHED], owed = 0; // by the next equation, from those eliminated
    float2 owed_later = 0;
    for (int first = 0; first < width; first += FETCHED) {
#pragma unroll
        for (int k = 0; k < FETCHED; k++) {
            fetched[k] = equations[min(first + k, width - 1)];
        }
#pragma unroll
        for (int k = 0; k < FETCHED; k++) {
            const float4 equation = fetched[k] - owed;
            const float4 factors = equation * native_recip(fmax(equation.x, 1e-6f * fetched[k].x));
            owed = (float4)(factors.y * equation.y + owed_later.x, factors.y * equation.z, 0,
                            factors.y * equation.w + owed_later.y);
            owed_later = factors.z * equation.zw;
            if (first + k < width) {
                equations[first + k] = factors;
            }
        }
    }
    float2 known = 0;
    for (int last = width - 1; last >= 0; last -= FETCHED) {
#pragma unroll
        for (int k = 0; k < FETCHED; k++) {
            fetched[k] = equations[max(last - k, 0)];
        }
#pragma unroll
        for (int k = 0; k < FETCHED; k++) {
            known =
                (float2)(fetched[k].w - fetched[k].z * known.y - fetched[k].y * known.x, known.x);
            if (last - k >= 0) {
                offsets[last - k] = known.x;
            }
        }
    }
}

LINES_KERNEL subtract_fit(global float16 *restrict profiles, global const float *restrict offsets,
                          global const float8 *restrict summaries, int width) {
    EACH_COLUMN(at, index, width)
    profiles[index] -= isfinite(offsets[index]) ? offsets[index] * summaries[at.line].s7 : 0;
}
