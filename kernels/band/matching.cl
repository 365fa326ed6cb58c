// Moves the views of a band back by their shifts and their tilt, as kernels/prep/align.cl does. A
// Gaussian interpolates, which blurs alike at every shift and has exact slopes.
#include "band/pattern.cl"

#define TAPS 6
#define STRIP 8     // rows that are left out together
#define SPREAD 0.9f // of the Gaussian, in pixels

// The weights of the samples from 2 before a place to 3 after it, and of the slope there.
inline void gaussian_weights(float fraction, float *weights, float *slopes) {
    float sum = 0, mean = 0;
    for (int i = 0; i < TAPS; i++) {
        const float distance = i - 2 - fraction;
        weights[i] = exp(-distance * distance / (2 * SPREAD * SPREAD));
        sum += weights[i];
        mean += weights[i] * i;
    }
    for (int i = 0; i < TAPS; i++) {
        weights[i] /= sum;
        slopes[i] = weights[i] * (i - mean / sum) / (SPREAD * SPREAD);
    }
}

// 1 within the frame, and 0 where the Gaussian would reach well past it.
inline float trust_at(float place, int count) {
    return count < TAPS + 2 ? 1 : smoothstep(0.5f, 2.5f, fmin(place, count - 1 - place));
}

// Half of the frames is every other strip of rows. A few rows have no such half that could be
// reconstructed, so there each view counts less in other columns than its neighbours do.
inline float share_in_half(int view, int row, int x, int2 size) {
    return size.y < STRIP ? 0.6f + 0.4f * sinpi(8.0f * x / size.x + view % 2)
                          : (row + STRIP / 2) / STRIP % 2;
}

// `shifts` are (row, column) for each view. All outputs but `trust` are multiplied by that. The
// slopes are without those of the pattern, which begins at `start` of the unknowns.
LINES_KERNEL move_back(global float *restrict values, global float *restrict trust,
                       global float *restrict by_row, global float *restrict by_column,
                       global float *restrict by_tilt, global const float *restrict frames,
                       int2 size, global const float2 *restrict shifts, float2 pivot, float4 turn,
                       float row_pitch, global const float *restrict unknowns, long start,
                       int is_halved) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y;
    const float2 lever = (float2)(at.x, row) - pivot;
    const float2 place =
        (float2)(at.x + dot(turn.xy, lever), row + dot(turn.zw, lever)) + shifts[view].yx;
    const float2 whole = floor(place);
    float across[TAPS], across_slopes[TAPS], down[TAPS], down_slopes[TAPS];
    gaussian_weights(place.x - whole.x, across, across_slopes);
    gaussian_weights(place.y - whole.y, down, down_slopes);
    frames += (long)view * size.y * size.x;
    float3 sums = 0;
    for (int j = 0; j < TAPS; j++) {
        global const float *line = frames + clamp((int)whole.y + j - 2, 0, size.y - 1) * size.x;
        float2 along = 0;
        for (int i = 0; i < TAPS; i++) {
            along += line[clamp((int)whole.x + i - 2, 0, size.x - 1)] *
                     (float2)(across[i], across_slopes[i]);
        }
        sums += (float3)(down[j] * along.x, down_slopes[j] * along.x, down[j] * along.y);
    }
    global const float *pattern = unknowns + start;
    const float2 shift = shifts[view];
    sums.y -= pattern_at(pattern, size, at.x, row, shift.y, shift.x + 0.5f) -
              pattern_at(pattern, size, at.x, row, shift.y, shift.x - 0.5f);
    sums.z -= pattern_at(pattern, size, at.x, row, shift.y + 0.5f, shift.x) -
              pattern_at(pattern, size, at.x, row, shift.y - 0.5f, shift.x);
    const float weight = trust_at(place.x, size.x) * trust_at(place.y, size.y) *
                         (is_halved ? share_in_half(view, row, at.x, size) : 1);
    const long i = (long)at.line * size.x + at.x;
    sums *= weight;
    trust[i] = weight;
    values[i] = sums.x;
    by_row[i] = sums.y;
    by_column[i] = sums.z;
    by_tilt[i] = sums.z * lever.y * row_pitch - sums.y * lever.x / row_pitch;
}
