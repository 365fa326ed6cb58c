// Joins each view of a half acquisition to the mirror image of the opposite one.
#include "device/common.cl"

// A view, and the two between which its opposite lies. Mirrors Pair in lib/prep/stitch.c.
typedef struct {
    int own, before, after;
    float towards_after;
} Pair;

// Catmull-Rom interpolation. The backprojection interpolates linearly, and doing so twice blurs.
inline float sample_line(global const float *line, long step, int width, float position) {
    const float whole = floor(position), t = position - whole;
    const int4 at = clamp((int)whole + (int4)(-1, 0, 1, 2), (int4)0, (int4)(width - 1));
    const float a = line[at.x * step], b = line[at.y * step];
    const float c = line[at.z * step], d = line[at.w * step];
    return b + 0.5f * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

// Row r has its axis at centers[rows.x + r * rows.y].
LINES_KERNEL stitch(global float *restrict out, Strides out_strides, int2 size,
                    global const float *restrict turn, Strides strides, int width,
                    global const Pair *restrict pairs, global const float *restrict centers,
                    int2 rows) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y;
    const Pair pair = pairs[view];
    const float center = centers[rows.x + row * rows.y], offset = at.x - 0.5f * (size.x - 1);
    const float overlap = fmax(fmin(center, width - 1 - center), 0.25f);
    const float own_share =
        smoothstep(-overlap, overlap, 2 * center > width - 1 ? -offset : offset);
    turn += offset_of(strides, 0, row, 0);
    float value = 0;
    if (own_share > 0) {
        value = own_share *
                sample_line(turn + pair.own * strides.s0, strides.s2, width, center + offset);
    }
    if (own_share < 1) {
        value +=
            (1 - own_share) *
            mix(sample_line(turn + pair.before * strides.s0, strides.s2, width, center - offset),
                sample_line(turn + pair.after * strides.s0, strides.s2, width, center - offset),
                pair.towards_after);
    }
    out[offset_of(out_strides, view, row, at.x)] = value;
}
