// Finds the dead or erratic detector columns, which do not follow the sample, and fills them in
// from their neighbours. The scan is (view, row, column).
#include "device/common.cl"
#include "prep/medians.cl"

#define MOST_LOOKED_AT 256 // views
#define SIDE 9             // columns that a column is compared with, to each side
#define FILL_REACH 16
#define STILL 0.3f // of their activity

// A column's activity: how much it changes over a sixteenth of the scan, and how much that change
// differs from its neighbours' changes.
LINES_KERNEL measure_columns(global float2 *restrict activity, global const float *restrict scan,
                             Strides strides, int count, int width) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    const int lag = max(count / 16, 1), step = (count + MOST_LOOKED_AT - 1) / MOST_LOOKED_AT;
    float activity_sum = 0, otherwise = 0, out_of_line = 0;
    for (int view = 0; view + lag < count; view += step) {
        float early[5], late[5], changes[5];
#pragma unroll
        for (int k = 0; k < 5; k++) {
            const long from = offset_of(strides, view, at.line, reflected(at.x + k - 2, width));
            early[k] = scan[from];
            late[k] = scan[from + lag * strides.s0];
            changes[k] = late[k] - early[k];
        }
        activity_sum += fabs(changes[2]);
        otherwise += fabs(changes[2] - MEDIAN_OF_FIVE(changes));
        out_of_line += fabs(changes[2] - (MEDIAN_OF_FIVE(late) - MEDIAN_OF_FIVE(early)));
    }
    // A column that an edge moves across also differs, but stays between its neighbours.
    activity[(long)at.line * width + at.x] = (float2)(activity_sum, fmin(otherwise, out_of_line));
}

inline float2 side_median(global const float2 *activity, int first, int width) {
    float2 median = INFINITY;
    for (int i = first; i < first + SIDE; i++) {
        const float2 value = activity[reflected(i, width)];
        int2 not_above = 0;
        for (int j = first; j < first + SIDE; j++) {
            not_above -= activity[reflected(j, width)] <= value;
        }
        median = not_above > SIDE / 2 && value < median ? value : median;
    }
    return median;
}

// Whether the activity returns to near `usual` within one column in this direction. If the column
// is quiet only because the sample hardly moves there, the activity returns gradually.
inline bool ends_abruptly(global const float2 *activity, int x, int width, int direction,
                          float usual) {
    int distance = 1;
    while (distance < SIDE &&
           activity[reflected(x + distance * direction, width)].x < STILL * usual) {
        distance++;
    }
    return activity[reflected(x + distance * direction, width)].x > 2 * STILL * usual;
}

// The top of a wall wavers across a few columns, but they are sound. `walls` are 0 elsewhere.
LINES_KERNEL judge_columns(global uchar *restrict is_bad, global const float2 *restrict activity,
                           global const uchar *restrict walls, int width) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    activity += (long)at.line * width;
    float usual = 0, noise = INFINITY;
    for (int k = 0; k < 64; k++) {
        const float other = activity[(2 * k + 1) * width / 128].x;
        usual += other / 64;
        noise = fmin(noise, other);
    }
    const float2 left = side_median(activity, at.x - 1 - SIDE, width);
    const float2 right = side_median(activity, at.x + 2, width);
    const float2 own = activity[at.x], least = fmin(left, right), most = fmax(left, right);
    const bool is_dead = own.x < STILL * least.x - 1e-3f * usual &&
                         ends_abruptly(activity, at.x, width, -1, least.x) &&
                         ends_abruptly(activity, at.x, width, 1, least.x);
#define NEIGHBOUR(k) activity[reflected(at.x + (k), width)].y
    // One neighbour may be erratic too.
    const float beside = fmin(fmax(NEIGHBOUR(-1), NEIGHBOUR(2)), fmax(NEIGHBOUR(-2), NEIGHBOUR(1)));
    const bool is_wild = own.y > 3 * most.y && own.y > 4 * beside && own.y > 1.5f * noise &&
                         own.y > 0.08f * fmax(most.x, usual) &&
                         !walls[(long)at.line * width + at.x];
    is_bad[(long)at.line * width + at.x] = is_dead || is_wild;
}

// An item takes some views of a column.
LINES_KERNEL fill_columns(global float *scan, Strides strides, int count, int2 size,
                          global const uchar *restrict is_bad, int views_each) {
    const Place at = place_in_lines(size.x);
    const int row = at.line % size.y, first = at.line / size.y * views_each;
    is_bad += (long)row * size.x;
    if (at.x >= size.x || !is_bad[at.x]) {
        return;
    }
    int left = -1, right = -1;
    for (int distance = FILL_REACH; distance > 0; distance--) {
        left = at.x - distance >= 0 && !is_bad[at.x - distance] ? at.x - distance : left;
        right = at.x + distance < size.x && !is_bad[at.x + distance] ? at.x + distance : right;
    }
    left = left < 0 ? right : left;
    right = right < 0 ? left : right;
    const float towards_right = (float)(at.x - left) / max(right - left, 1);
    for (int view = first; left >= 0 && view < min(first + views_each, count); view++) {
        global float *line = scan + offset_of(strides, view, row, 0);
        line[at.x * strides.s2] =
            mix(line[left * strides.s2], line[right * strides.s2], towards_right);
    }
}
