// The pattern that stands still on the detector, as the views that were moved back see it.
#include "device/common.cl"

// Interpolates linearly, with zeros outside the frame.
inline float frame_at(global const float *frame, int2 size, float2 place) {
    const float2 whole = floor(place), fraction = place - whole;
    float sum = 0;
#pragma unroll
    for (int corner = 0; corner < 4; corner++) {
        const int x = (int)whole.x + corner % 2, y = (int)whole.y + corner / 2;
        if (x >= 0 && x < size.x && y >= 0 && y < size.y) {
            sum += frame[y * size.x + x] * (corner % 2 ? fraction.x : 1 - fraction.x) *
                   (corner / 2 ? fraction.y : 1 - fraction.y);
        }
    }
    return sum;
}

// The pattern begins at `start` of the unknowns. `shifts` are (row, column) for each view.
LINES_KERNEL add_pattern(global float *restrict frames, global const float *restrict unknowns,
                         long start, int2 size, int views, global const float2 *restrict shifts) {
    const Place at = place_in_lines(size.x);
    if (at.x < size.x) {
        const float2 place = (float2)(at.x, at.line % size.y) + shifts[at.line / size.y].yx;
        frames[(long)at.line * size.x + at.x] += frame_at(unknowns + start, size, place);
    }
}

// The transpose of add_pattern.
LINES_KERNEL gather_pattern(global const float *restrict frames, global float *restrict unknowns,
                            long start, int2 size, int views,
                            global const float2 *restrict shifts) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    float sum = 0;
    for (int view = 0; view < views; view++) {
        sum += frame_at(frames + (long)view * size.y * size.x, size,
                        (float2)(at.x, at.line) - shifts[view].yx);
    }
    unknowns[start + at.line * size.x + at.x] = sum;
}
