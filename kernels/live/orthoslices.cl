// Three orthogonal slices through the middle of a volume, in squares of `side`: (y, x), (z, x) and
// (z, y). Each lies in the middle of its square.

#include "device/common.cl"

// Mirrors Slicing in lib/live/orthoslices.c.
typedef struct {
    float2 center; // the column and the row
    float spread;  // 1 over the distance from the source to the axis
    float sign;    // of the views in the sums
    float scale;   // from the sums to what is shown
    int views, rows, width, side;
} Slicing;

// `turns` has the cosine and the sine of each view's angle, and `views` are filtered.
LINES_KERNEL add_to_orthoslices(global float *restrict sums, global float *restrict shown,
                                global const float *restrict views,
                                global const float2 *restrict turns, Slicing given) {
    const Slicing at = given;
    const Place place = place_in_lines(at.side);
    if (place.x >= at.side) {
        return;
    }
    const int plane = place.line / at.side, height = plane == 0 ? at.width : at.rows;
    const int across = place.x - (at.side - at.width) / 2,
              down = place.line % at.side - (at.side - height) / 2;
    const float x = (plane == 2 ? at.width / 2 : across) - 0.5f * (at.width - 1),
                y = (plane == 0   ? down
                     : plane == 1 ? at.width / 2
                                  : across) -
                    0.5f * (at.width - 1),
                z = (plane == 0 ? at.rows / 2 : down) - 0.5f * (at.rows - 1);
    const bool is_inside = (uint)down < height && 4 * (x * x + y * y) <= (float)at.width * at.width;
    float sum = 0;
    for (int view = 0; is_inside && view < at.views; view++) {
        const float2 turn = turns[view];
        const float zoom = 1 / (1 + at.spread * (x * turn.y + y * turn.x));
        const float column = at.center.x + zoom * (x * turn.x - y * turn.y),
                    seen = at.center.y + zoom * z,
                    row = seen < 0             ? 0
                          : seen > at.rows - 1 ? at.rows - 1
                                               : seen;
        if (column >= 0 && column <= at.width - 1 && seen >= -0.5f && seen <= at.rows - 0.5f) {
            const int left = (int)column, top = (int)row, next = left < at.width - 1;
            global const float *upper = views + ((long)view * at.rows + top) * at.width + left,
                               *lower = upper + (top < at.rows - 1 ? at.width : 0);
            const float right = column - left, a = upper[0] + right * (upper[next] - upper[0]),
                        b = lower[0] + right * (lower[next] - lower[0]);
            sum += zoom * zoom * (a + (row - top) * (b - a));
        }
    }
    const long index = (long)place.line * at.side + place.x;
    sums[index] += at.sign * sum;
    shown[index] = at.scale * sums[index];
}
