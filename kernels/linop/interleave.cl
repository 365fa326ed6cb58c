// To and from the interleaved layout. The plain side is (slice, y, x) with any strides.

#include "device/common.cl"
#include "linop/lanes.cl"
#include "linop/transpose.cl"

// An item takes RUN neighbouring pixels: 16 on a CPU, which transposes them in its registers,
// else 1.
#define RUNS(size) ((size.x + RUN - 1) / RUN)

LINES_KERNEL interleave(global Lanes *restrict packed, global const Input *restrict plain,
                        Strides strides, int slices, int2 size) {
    const Place at = place_in_lines(RUNS(size));
    const int first = at.line / size.y * LANES, start = at.x * RUN;
    plain += offset_of(strides, first, at.line % size.y, 0);
    packed += (size_t)at.line * size.x;
#if RUN == 16
    if (start + RUN <= size.x && strides.s2 == 1) {
        float16 values[16];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            values[lane] = first + lane < slices
                               ? convert_float16(vload16(0, plain + lane * strides.s0 + start))
                               : 0;
        }
        transpose(values);
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            packed[start + k] = values[k];
        }
        return;
    }
#endif
    for (int x = start; x < min(start + RUN, size.x); x++) {
        LaneValues values;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            values.each[lane] =
                first + lane < slices ? plain[lane * strides.s0 + x * strides.s2] : 0;
        }
        packed[x] = values.all;
    }
}

inline bool is_in_circle(int x, int y, int2 size) {
    const long across = 2 * x - (size.x - 1), down = 2 * y - (size.y - 1);
    const long diameter = min(size.x, size.y);
    return across * across + down * down <= diameter * diameter;
}

// With `masked`, pixels whose centres are outside the inscribed circle become zero. The packed
// slices have `margin` more pixels on each side.
LINES_KERNEL deinterleave(global float *restrict plain, Strides strides,
                          global const Lanes *restrict packed, int slices, int2 size, float scale,
                          int masked, int margin) {
    const Place at = place_in_lines(RUNS(size));
    const int first = at.line / size.y * LANES, y = at.line % size.y, start = at.x * RUN;
    plain += offset_of(strides, first, y, 0);
    packed +=
        ((size_t)(at.line / size.y) * (size.y + 2 * margin) + y + margin) * (size.x + 2 * margin) +
        margin;
#define FINISHED(x) (!masked || is_in_circle(x, y, size) ? packed[x] * scale : 0)
#if RUN == 16
    if (start + RUN <= size.x && strides.s2 == 1) {
        float16 values[16];
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            values[k] = FINISHED(start + k);
        }
        transpose(values);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            if (first + lane < slices) {
                *(global Unaligned *)(plain + lane * strides.s0 + start) = values[lane];
            }
        }
        return;
    }
#endif
    for (int x = start; x < min(start + RUN, size.x); x++) {
        const LaneValues values = {FINISHED(x)};
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            if (first + lane < slices) {
                plain[lane * strides.s0 + x * strides.s2] = values.each[lane];
            }
        }
    }
}
