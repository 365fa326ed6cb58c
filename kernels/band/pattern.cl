// The pattern that stands still on the detector, as the views that were moved back see it. It is a
// frame, followed by a level for each row. The ramp filter hardly passes a stripe along a row, so
// the frame alone would take too many iterations to form one.
#include "device/common.cl"
#include "device/inlined.cl"

#define LEVEL_SCALE 1.5f

INLINED float pixel_at(global const float *frame, int width, int rows, int x, int y) {
    return x >= 0 && x < width && y >= 0 && y < rows ? frame[y * width + x] : 0;
}

// Interpolates linearly, with zeros outside the frame. The shift stays apart from the pixel, so
// that a CPU works out its weights once for a line.
INLINED float frame_at(global const float *frame, int width, int rows, int x, int y, float right,
                       float down) {
    x += (int)floor(right), y += (int)floor(down);
    right -= floor(right), down -= floor(down);
    return (1 - down) * ((1 - right) * pixel_at(frame, width, rows, x, y) +
                         right * pixel_at(frame, width, rows, x + 1, y)) +
           down * ((1 - right) * pixel_at(frame, width, rows, x, y + 1) +
                   right * pixel_at(frame, width, rows, x + 1, y + 1));
}

INLINED float pattern_at(global const float *pattern, int2 size, int x, int y, float right,
                         float down) {
    return frame_at(pattern, size.x, size.y, x, y, right, down) +
           LEVEL_SCALE * frame_at(pattern + size.x * size.y, 1, size.y, 0, y, 0, down);
}

// The pattern begins at `start` of the unknowns. `shifts` are (row, column) for each view.
LINES_KERNEL add_pattern(global float *restrict frames, global const float *restrict unknowns,
                         long start, int2 size, int views, global const float2 *restrict shifts) {
    const Place at = place_in_lines(size.x);
    if (at.x < size.x) {
        const float2 shift = shifts[at.line / size.y];
        frames[(long)at.line * size.x + at.x] +=
            pattern_at(unknowns + start, size, at.x, at.line % size.y, shift.y, shift.x);
    }
}

// This and gather_levels are the transpose of add_pattern.
LINES_KERNEL gather_pattern(global const float *restrict frames, global float *restrict unknowns,
                            long start, int2 size, int views,
                            global const float2 *restrict shifts) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    float sum = 0;
    for (int view = 0; view < views; view++) {
        sum += frame_at(frames + (long)view * size.y * size.x, size.x, size.y, at.x, at.line,
                        -shifts[view].y, -shifts[view].x);
    }
    unknowns[start + at.line * size.x + at.x] = sum;
}

// The frames are 0 where a view reaches past the detector, so the frame has all that the levels
// need.
LINES_KERNEL gather_levels(global float *unknowns, long start, int2 size) {
    const int row = place_in_lines(size.y).x;
    if (row >= size.y) {
        return;
    }
    float sum = 0;
    for (int x = 0; x < size.x; x++) {
        sum += unknowns[start + row * size.x + x];
    }
    unknowns[start + size.x * size.y + row] = LEVEL_SCALE * sum;
}
