// The pattern that stands still on the detector, as the views that were moved back see it. It is a
// frame, followed by a level for each row. The ramp filter hardly passes a stripe along a row, so
// the frame alone would take too many iterations to form one.
#include "device/runs.cl"

#define LEVEL_SCALE 1.5f

// The run that begins at (x, y), with zeros outside the frame.
INLINED Floats run_at(global const float *frame, int4 size, int x, int y) {
    if (y < 0 || y >= size.y) {
        return 0;
    }
    frame += y * size.x;
    if (x >= 0 && x + WIDTH <= size.x) {
        return load_floats(frame + x);
    }
    floatsLanes lanes;
    for (int lane = 0; lane < WIDTH; lane++) {
        lanes.each[lane] = (uint)(x + lane) < size.x ? frame[x + lane] : 0;
    }
    return lanes.all;
}

// Interpolates linearly. `shift` is (down, right).
INLINED Floats frame_at(global const float *frame, int4 size, Spot at, float2 shift) {
    const int x = at.x + (int)floor(shift.y), y = at.y + (int)floor(shift.x);
    const float2 part = shift - floor(shift), rest = 1 - part;
    return rest.x * (rest.y * run_at(frame, size, x, y) + part.y * run_at(frame, size, x + 1, y)) +
           part.x * (rest.y * run_at(frame, size, x, y + 1) +
                     part.y * run_at(frame, size, x + 1, y + 1));
}

INLINED Floats pattern_at(global const float *pattern, int4 size, Spot at, float2 shift) {
    global const float *levels = pattern + size.x * size.y;
    const int y = at.y + (int)floor(shift.x);
    const float level = mix((uint)y < size.y ? levels[y] : 0,
                            (uint)(y + 1) < size.y ? levels[y + 1] : 0, shift.x - floor(shift.x));
    return frame_at(pattern, size, at, shift) + LEVEL_SCALE * level;
}

// The pattern begins at `start` of the unknowns. `size` is of the frames, and `shifts` are (row,
// column) for each view.
RUNS_KERNEL add_pattern(global float *restrict frames, global const float *restrict unknowns,
                        long start, int4 size, global const float2 *restrict shifts) {
    const Spot at = spot_in(size);
    if (at.exists) {
        frames += index_in(size, at.z, 0, 0);
        store_floats(frames + at.y * size.x + at.x,
                     run_at(frames, size, at.x, at.y) +
                         pattern_at(unknowns + start, size, at, shifts[at.z]),
                     size.x - at.x);
    }
}

// This and gather_levels are the transpose of add_pattern. It is launched for one frame.
RUNS_KERNEL gather_pattern(global const float *restrict frames, global float *restrict unknowns,
                           long start, int4 size, global const float2 *restrict shifts) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    Floats sum = 0;
    for (int view = 0; view < size.z; view++) {
        sum += frame_at(frames + index_in(size, view, 0, 0), size, at, -shifts[view]);
    }
    store_floats(unknowns + start + at.y * size.x + at.x, sum, size.x - at.x);
}

// The frames are 0 where a view reaches past the detector, so the frame has all that the levels
// need.
RUNS_KERNEL gather_levels(global float *unknowns, long start, int4 size) {
    const int row = get_global_id(0);
    if (row >= size.y) {
        return;
    }
    float sum = 0;
    for (int x = 0; x < size.x; x++) {
        sum += unknowns[start + row * size.x + x];
    }
    unknowns[start + size.x * size.y + row] = LEVEL_SCALE * sum;
}
