// One axis of the exact distance transform, by Felzenszwalb and Huttenlocher's lower envelope of
// parabolas. An item takes one line, which runs along the first axis.
#include "device/common.cl"

inline float height_of(Input value, int is_mask) {
    return is_mask ? (value != 0 ? INFINITY : 0) : value;
}

// Twice the place at which the parabola at `right` comes below that at `left`, from `origin`.
inline float crossing(int left, float left_height, int right, float right_height, int origin,
                      float step_squared) {
    return (right_height - left_height) / (step_squared * (right - left)) +
           (left + right - 2 * origin);
}

// The input is a mask, or the squared distances so far. `stack` has an int for each element.
LINES_KERNEL spread_distances(global float *restrict out, Strides out_strides,
                              global const Input *restrict in, Strides strides,
                              global int *restrict stack, int length, int2 size, float step_squared,
                              int is_mask, int takes_root) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const long pitch = (long)size.x * size.y;
    in += offset_of(strides, 0, at.line, at.x);
    out += offset_of(out_strides, 0, at.line, at.x);
    stack += (long)at.line * size.x + at.x;
#define HEIGHT(i) height_of(in[(i)*strides.s0], is_mask)
    int count = 0;
    for (int i = 0; i < length; i++) {
        const float height = HEIGHT(i);
        while (height < INFINITY && count > 1) {
            const int last = stack[(count - 1) * pitch], before = stack[(count - 2) * pitch];
            const float own = HEIGHT(last);
            if (crossing(last, own, i, height, last, step_squared) >
                crossing(before, HEIGHT(before), last, own, last, step_squared)) {
                break;
            }
            count--;
        }
        if (height < INFINITY) {
            stack[count++ * pitch] = i;
        }
    }
    int nearest = count > 0 ? stack[0] : 0;
    float height = HEIGHT(nearest);
    for (int i = 0, next = 1; i < length; i++) {
        for (; next < count; next++) {
            const int rival = stack[next * pitch];
            if (crossing(nearest, height, rival, HEIGHT(rival), i, step_squared) > 0) {
                break;
            }
            nearest = rival;
            height = HEIGHT(rival);
        }
        const float way = i - nearest, squared = height + step_squared * way * way;
        out[i * out_strides.s0] = takes_root ? sqrt(squared) : squared;
    }
}
