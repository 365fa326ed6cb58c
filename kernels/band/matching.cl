// Moves the views of a band back by their shifts and their tilt, as kernels/prep/align.cl does. A
// Gaussian interpolates, which blurs alike at every shift and has exact slopes.
#include "band/pattern.cl"

#define TAPS 6
#define STRIP 8     // rows that are left out together
#define SPREAD 0.9f // of the Gaussian, in pixels

// The weights of the samples from 2 before a place to 3 after it, and of the slope there.
INLINED void gaussian_weights(Floats fraction, Floats *weights, Floats *slopes) {
    Floats sum = 0, mean = 0;
    EACH(i, TAPS) {
        const Floats distance = (float)(i - 2) - fraction;
        weights[i] = exp(distance * distance * (-0.5f / (SPREAD * SPREAD)));
        sum += weights[i];
        mean += weights[i] * (float)i;
    }
    EACH(i, TAPS) {
        weights[i] /= sum;
        slopes[i] = weights[i] * ((float)i - mean / sum) * (1 / (SPREAD * SPREAD));
    }
}

// 1 within the frame, and 0 where the Gaussian would reach well past it.
inline Floats trust_at(Floats place, int count) {
    return count < TAPS + 2 ? 1 : smoothstep(0.5f, 2.5f, fmin(place, (float)(count - 1) - place));
}

// Half of the frames is every other strip of rows. A few rows have no such half that could be
// reconstructed, so there each view counts less in other columns than its neighbours do.
inline Floats share_in_half(Spot at, Floats columns, int4 size) {
    return size.y < STRIP ? 0.6f + 0.4f * sinpi(8.0f / size.x * columns + (float)(at.z % 2))
                          : (Floats)((at.y + STRIP / 2) / STRIP % 2);
}

// Each lane's pixel, or the nearest one on the frame.
Floats gather_pixels(global const float *frame, int4 size, Ints x, Ints y) {
    const intsLanes places = {clamp(y, (Ints)0, (Ints)(size.y - 1)) * size.x +
                              clamp(x, (Ints)0, (Ints)(size.x - 1))};
    floatsLanes lanes;
    EACH(lane, WIDTH) {
        lanes.each[lane] = frame[places.each[lane]];
    }
    return lanes.all;
}

typedef struct {
    Floats value, by_row, by_column;
} Sample;

INLINED Sample sample_at(global const float *frame, int4 size, Floats column, Floats row) {
    Floats across[TAPS], across_slopes[TAPS], down[TAPS], down_slopes[TAPS];
    gaussian_weights(column - floor(column), across, across_slopes);
    gaussian_weights(row - floor(row), down, down_slopes);
    const intsLanes x = {CONVERT(int, floor(column)) - 2}, y = {CONVERT(int, floor(row)) - 2};
    const bool is_run = !ANY(x.all != x.each[0] + lane_numbers() || y.all != y.each[0]) &&
                        x.each[0] >= 0 && x.each[0] + TAPS - 1 + WIDTH <= size.x;
    Sample sample = {0};
    EACH(j, TAPS) {
        const int start = clamp(y.each[0] + j, 0, size.y - 1) * size.x + x.each[0];
        Floats value = 0, slope = 0;
        EACH(i, TAPS) {
            const Floats pixels = is_run ? load_floats(frame + start + i)
                                         : gather_pixels(frame, size, x.all + i, y.all + j);
            value += across[i] * pixels;
            slope += across_slopes[i] * pixels;
        }
        sample.value += down[j] * value;
        sample.by_row += down_slopes[j] * value;
        sample.by_column += down[j] * slope;
    }
    return sample;
}

// `shifts` are (row, column) for each view. All outputs but `trust` are multiplied by that. The
// slopes are without those of the pattern, which begins at `start` of the unknowns.
RUNS_KERNEL move_back(global float *restrict values, global float *restrict trust,
                      global float *restrict by_row, global float *restrict by_column,
                      global float *restrict by_tilt, global const float *restrict frames,
                      int4 size, global const float2 *restrict shifts, float2 pivot, float4 turn,
                      float row_pitch, global const float *restrict unknowns, long start,
                      int is_halved) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const float2 shift = shifts[at.z];
    const Floats columns = CONVERT(float, at.x + lane_numbers()), right = columns - pivot.x;
    const float down = at.y - pivot.y;
    const Floats column = columns + turn.x * right + (turn.y * down + shift.y);
    const Floats row = turn.z * right + (at.y + turn.w * down + shift.x);
    Sample sample = sample_at(frames + index_in(size, at.z, 0, 0), size, column, row);
    global const float *pattern = unknowns + start;
    const float2 half_row = {0.5f, 0}, half_column = {0, 0.5f};
    sample.by_row -= pattern_at(pattern, size, at, shift + half_row) -
                     pattern_at(pattern, size, at, shift - half_row);
    sample.by_column -= pattern_at(pattern, size, at, shift + half_column) -
                        pattern_at(pattern, size, at, shift - half_column);
    const Floats weight = trust_at(column, size.x) * trust_at(row, size.y) *
                          (is_halved ? share_in_half(at, columns, size) : 1);
    const long i = index_in(size, at.z, at.y, at.x);
    const int count = size.x - at.x;
    store_floats(trust + i, weight, count);
    store_floats(values + i, weight * sample.value, count);
    store_floats(by_row + i, weight * sample.by_row, count);
    store_floats(by_column + i, weight * sample.by_column, count);
    store_floats(by_tilt + i,
                 weight *
                     (sample.by_column * (down * row_pitch) - sample.by_row * right / row_pitch),
                 count);
}
