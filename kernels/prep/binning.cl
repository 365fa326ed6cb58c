// Removes zingers, bins, and takes the logarithm. Both sides are (view, row, column).
#include "device/common.cl"

// A sample, or the median of its 3 x 3 neighbourhood if the sample exceeds that median by more than
// `threshold`. A negative threshold is for line integrals, in which zingers are dips.
inline float without_zinger(global const float *frame, int2 at, int2 size, float threshold) {
    const float side = threshold < 0 ? -1 : 1;
    float near[9];
    int far_below = 0;
#pragma unroll
    for (int k = 0; k < 9; k++) {
        const int2 there = clamp(at + (int2)(k % 3 - 1, k / 3 - 1), (int2)0, size - 1);
        near[k] = side * frame[(long)there.y * size.x + there.x];
    }
#pragma unroll
    for (int k = 0; k < 9; k++) {
        far_below += near[k] < near[4] - side * threshold;
    }
    float median = near[4];
    if (far_below >= 5) {
#pragma unroll
        for (int k = 0; k < 9; k++) {
            int not_above = 0;
#pragma unroll
            for (int j = 0; j < 9; j++) {
                not_above += near[j] <= near[k];
            }
            median = not_above >= 5 && near[k] < median ? near[k] : median;
        }
    }
    return side * median;
}

// `frames` is dense. Row r of the output starts at row starts.x + r * starts.y of it.
LINES_KERNEL bin(global float *restrict out, Strides strides, int2 size,
                 global const float *restrict frames, int2 frame_size, int2 starts, int2 block,
                 float threshold, int minus_log) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y;
    const int2 corner = (int2)(at.x * block.x, starts.x + row * starts.y);
    frames += (long)view * frame_size.y * frame_size.x;
    float sum = 0;
    for (int y = corner.y; y < corner.y + block.y; y++) {
        for (int x = corner.x; x < corner.x + block.x; x++) {
            sum += threshold != 0 ? without_zinger(frames, (int2)(x, y), frame_size, threshold)
                                  : frames[(long)y * frame_size.x + x];
        }
    }
    const float mean = sum / (block.x * block.y);
    out[offset_of(strides, view, row, at.x)] = minus_log ? -log(mean) : mean;
}
