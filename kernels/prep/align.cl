// Picks views, shifts each, and turns it so that the rotation axis is upright. Both sides are
// (view, row, column).
#include "device/common.cl"
#include "prep/cubic.cl"

// Mirrors AlignedView in lib/prep/alignment.c.
typedef struct {
    int source;
    float rows, columns;
} AlignedView;

inline float along_row(global const float *line, int4 columns, float4 weights) {
    return dot(weights,
               (float4)(line[columns.x], line[columns.y], line[columns.z], line[columns.w]));
}

// Row r of the output is row rows.x + r * rows.y of the dense `frames`. The turn is about `pivot`,
// in the frames' columns and rows, and `turn` is its matrix minus the identity.
LINES_KERNEL align(global float *restrict out, Strides strides, int2 size,
                   global const float *restrict frames, int frame_rows,
                   global const AlignedView *restrict views, int2 rows, float2 pivot, float4 turn) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y, own = rows.x + row * rows.y;
    const AlignedView from = views[view];
    const float2 lever = (float2)(at.x, own) - pivot;
    const float2 move =
        (float2)(from.columns + dot(turn.xy, lever), from.rows + dot(turn.zw, lever));
    const float2 whole = floor(move);
    const int4 taps = (int4)(-1, 0, 1, 2);
    const int4 x = clamp(at.x + (int)whole.x + taps, (int4)0, (int4)(size.x - 1));
    const int4 y = clamp(own + (int)whole.y + taps, (int4)0, (int4)(frame_rows - 1));
    const float4 across = cubic_weights(move.x - whole.x);
    frames += (long)from.source * frame_rows * size.x;
    float value = along_row(frames + (long)y.y * size.x, x, across);
    if (move.y != whole.y) {
        value = dot(cubic_weights(move.y - whole.y),
                    (float4)(along_row(frames + (long)y.x * size.x, x, across), value,
                             along_row(frames + (long)y.z * size.x, x, across),
                             along_row(frames + (long)y.w * size.x, x, across)));
    }
    out[offset_of(strides, view, row, at.x)] = value;
}
