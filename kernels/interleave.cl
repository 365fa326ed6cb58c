// To and from the interleaved layout. The plain side is (slice, y, x) with any strides.

#include "common.cl"
#include "lanes.cl"

LINES_KERNEL interleave(global Lanes *restrict packed, global const Input *restrict plain,
                        Strides strides, int slices, int2 size) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int first = at.line / size.y * LANES;
    plain += offset_of(strides, first, at.line % size.y, at.x);
    LaneValues values;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        values.each[lane] = first + lane < slices ? plain[lane * strides.s0] : 0;
    }
    packed[(size_t)at.line * size.x + at.x] = values.all;
}

// Leaves out the first `skipped` slices. With `masked`, pixels whose centres are outside the
// inscribed circle become zero.
LINES_KERNEL deinterleave(global float *restrict plain, Strides strides,
                          global const Lanes *restrict packed, int skipped, int slices, int2 size,
                          float scale, int masked) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int first = at.line / size.y * LANES - skipped, y = at.line % size.y;
    const long across = 2 * at.x - (size.x - 1), down = 2 * y - (size.y - 1);
    const long diameter = min(size.x, size.y);
    const bool kept = !masked || across * across + down * down <= diameter * diameter;
    const LaneValues values = {kept ? packed[(size_t)at.line * size.x + at.x] * scale : 0};
    plain += offset_of(strides, first, y, at.x);
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        if (first + lane >= 0 && first + lane < slices) {
            plain[lane * strides.s0] = values.each[lane];
        }
    }
}
