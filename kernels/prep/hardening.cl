// See lib/prep/hardening.h. The scan is (view, row, column).
#include "device/common.cl"

// The result stays finite, as the later steps expect.
LINES_KERNEL undo_hardening(global float *scan, Strides strides, int2 size, float8 c) {
    const Place at = place_in_lines(size.x);
    if (at.x < size.x) {
        scan += offset_of(strides, at.line / size.y, at.line % size.y, at.x);
        const float p = *scan;
        const float high = c.s4 + p * (c.s5 + p * (c.s6 + p * c.s7));
        *scan = clamp(p * (c.s0 + p * (c.s1 + p * (c.s2 + p * (c.s3 + p * high)))), -1e30f, 1e30f);
    }
}
