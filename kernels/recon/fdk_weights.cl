// Weighs frames for FDK, and resamples them so that their rows run along the source's path.
//
// A line through the volume is measured from both sides in a full turn, and again in later turns.
// Each measurement has a trust, which falls smoothly to zero at the ends of the arc and at the
// detector's edges. Its weight is its share of the trust of all measurements of its line. Lines
// that cross at the middle of their chord count as one.

#include "device/common.cl"
#include "device/inlined.cl"

// Mirrors Weighing in lib/recon/fdk.c. Lengths are in columns, from where the central ray hits.
typedef struct {
    float2 turn;      // the cosine and the sine of the tilt
    float2 center;    // in the given frames
    float2 first;     // the place of the result's first pixel
    float2 row_edges; // the detector's lower and upper edge
    float row_pitch, shear, spread, rise;
    float arc, arc_taper, row_taper;
    int first_view;
} Weighing;

INLINED float smooth(float t) {
    t = t > 0 ? t : 0;
    t = t < 1 ? t : 1;
    return t * t * (3 - 2 * t);
}

INLINED float between(float at, float low, float high, float taper) {
    return smooth((at - low) / taper) * smooth((high - at) / taper);
}

// The same line is seen again after each half turn. `column` has the ray's fan angle, the square of
// its cosine, and the trust of its own column and of the opposite one.
INLINED float share_of_trust(const Weighing *scan, float4 column, float place, float height) {
#if HALF_TURNS == 0
    return column.z / (column.z + column.w);
#else
    float own = 0, all = 1e-30f;
    for (int k = -HALF_TURNS; k <= HALF_TURNS; k++) {
        const float later = k * M_PI_F + (k & 1 ? 2 * column.x : 0);
        float trust =
            (k & 1 ? column.w : column.z) * between(place + later, 0, scan->arc, scan->arc_taper);
        if (HELIX) {
            trust *= between(height - scan->rise * later / column.y, scan->row_edges.x,
                             scan->row_edges.y, scan->row_taper);
        }
        own = k == 0 ? trust : own;
        all += trust;
    }
    return own / all;
#endif
}

INLINED int held(int index, int count) {
    return index < 0 ? 0 : index < count ? index : count - 1;
}

// Catmull and Rom's weights.
INLINED float4 cubic(float t) {
    return (float4)(t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1),
                    t * t * (t - 1)) /
           2;
}

INLINED float sample(global const float *frame, int2 size, float2 at) {
    const int2 whole = (int2)((int)at.x - (at.x < 0), (int)at.y - (at.y < 0));
    const float4 across = cubic(at.x - whole.x), down = cubic(at.y - whole.y);
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        global const float *line = frame + held(whole.y + k - 1, size.y) * size.x;
        sum +=
            (k == 0   ? down.x
             : k == 1 ? down.y
             : k == 2 ? down.z
                      : down.w) *
            (across.x * line[held(whole.x - 1, size.x)] + across.y * line[held(whole.x, size.x)] +
             across.z * line[held(whole.x + 1, size.x)] +
             across.w * line[held(whole.x + 2, size.x)]);
    }
    return sum;
}

// `views` has each view's place in the arc, and its factor. Pixels past the frames' edges take the
// nearest value.
LINES_KERNEL weigh_frames(global float *restrict out, int2 out_size,
                          global const float *restrict frames, Strides strides, int2 size,
                          int2 shift, global const float2 *restrict views,
                          global const float4 *restrict columns, Weighing given) {
    const Place at = place_in_lines(out_size.x);
    if (at.x >= out_size.x) {
        return;
    }
    const Weighing scan = given;
    const int view = at.line / out_size.y, row = at.line % out_size.y;
    const float across = scan.first.x + at.x,
                up = scan.first.y + row * scan.row_pitch + scan.shear * across;
    global const float *frame = frames + offset_of(strides, view, 0, 0);
#if RESAMPLES
    const float value =
        sample(frame, size,
               scan.center + (float2)(across * scan.turn.x + up * scan.turn.y,
                                      (up * scan.turn.x - across * scan.turn.y) / scan.row_pitch));
#else
    const float value = frame[held(row + shift.y, size.y) * size.x + held(at.x + shift.x, size.x)];
#endif
    const float2 own = views[scan.first_view + view];
    const float secant = sqrt(1 + scan.spread * scan.spread * (across * across + up * up));
    out[(long)at.line * out_size.x + at.x] =
        value * own.y * share_of_trust(&scan, columns[at.x], own.x, up) / secant;
}
