// From detector counts to line integrals. Frames are (frame, row, column) with any strides.

#include "common.cl"

#define REPAIR_REACH 8 // columns to each side in which a bad sample looks for good ones
#define DARKEST 1e-6f  // the transmission of a starved sample with no good neighbour
enum { GOOD, NOT_FINITE, DEAD, STARVED }; // mirrors CorrectionFaults, from 1

// One detector row of one frame. The flats and the dark may be null; `air` stands in for a flat.
typedef struct {
    global const Input *counts;
    long step;
    global const float *dark, *flat, *next_flat;
    float towards_next, air;
} Line;

// `fields` is null, or (frame, row, column): the dark, then the flats. `place` is the view's among
// the flats, counted from 0, or negative if there are none.
inline Line line_at(global const Input *frames, Strides strides, int view, int row,
                    global const float *fields, Strides field_strides, float place) {
    Line line = {frames + offset_of(strides, view, row, 0), strides.s2, 0, 0, 0, 0, 1};
    if (fields) {
        line.dark = fields + offset_of(field_strides, 0, row, 0);
    }
    if (fields && place >= 0) {
        line.flat = line.dark + (1 + (int)place) * field_strides.s0;
        line.towards_next = place - (int)place;
        line.next_flat = line.towards_next > 0 ? line.flat + field_strides.s0 : 0;
    }
    return line;
}

inline float above_dark(Line line, int x) {
    return line.counts[x * line.step] - (line.dark ? line.dark[x] : 0);
}

// The open beam in each line: the brighter of its two edges, since the sample may cover one.
LINES_KERNEL measure_air(global float *restrict air, global const Input *restrict frames,
                         Strides strides, int lines, int rows, int width,
                         global const float *restrict fields, Strides field_strides) {
    const int index = place_in_lines(lines).x, edge = clamp(width / 32, 1, 32);
    if (index >= lines) {
        return;
    }
    const Line line =
        line_at(frames, strides, index / rows, index % rows, fields, field_strides, -1);
    float left = 0, right = 0;
    for (int x = 0; x < edge; x++) {
        left += above_dark(line, x);
        right += above_dark(line, width - 1 - x);
    }
    air[index] = fmax(left, right) / edge;
}

inline int read_sample(Line line, int x, int is_positive, float *value) {
    float beam = line.flat ? line.flat[x] - line.dark[x] : line.air;
    if (line.next_flat) {
        beam += line.towards_next * (line.next_flat[x] - line.flat[x]);
    }
    *value = above_dark(line, x) / beam;
    if (!(beam > 0 && beam < INFINITY)) {
        return DEAD;
    }
    return !(fabs(*value) < INFINITY) ? NOT_FINITE : is_positive && *value <= 0 ? STARVED : GOOD;
}

// The mean of the nearest good samples in the row, which streaks least.
inline float repair(Line line, int x, int width, int is_positive, int fault) {
    for (int distance = 1; distance <= REPAIR_REACH; distance++) {
        float sum = 0, value;
        int count = 0;
        for (int at = x - distance; at <= x + distance; at += 2 * distance) {
            if (at >= 0 && at < width && read_sample(line, at, is_positive, &value) == GOOD) {
                sum += value;
                count++;
            }
        }
        if (count > 0) {
            return sum / count;
        }
    }
    return fault == STARVED ? DARKEST : is_positive || line.flat ? 1 : 0;
}

// Eight sound samples at once, which is all but always the case. A CPU runs the branches above
// one sample at a time.
inline bool read_eight(Line line, int x, int is_positive, float8 *values) {
    const float8 dark = line.dark ? vload8(0, line.dark + x) : 0;
    float8 beam = line.flat ? vload8(0, line.flat + x) - dark : line.air;
    if (line.next_flat) {
        beam += line.towards_next * (vload8(0, line.next_flat + x) - vload8(0, line.flat + x));
    }
    *values = (convert_float8(vload8(0, line.counts + x)) - dark) / beam;
    const int8 sound = (beam > 0) & (beam < INFINITY) & (*values < INFINITY) &
                       (*values > (is_positive ? 0 : -INFINITY));
    const long4 pairs = as_long4(sound);
    return (pairs.x & pairs.y & pairs.z & pairs.w) == -1;
}

// An item takes eight columns. `places` has the `place` of each of the scan's views, of which these
// are every views.y-th from views.x; it is null without flats. Faults count in the rows `counted`.
LINES_KERNEL correct(global float *restrict out, Strides out_strides,
                     global const Input *restrict frames, Strides strides, int rows, int width,
                     global const float *restrict fields, Strides field_strides,
                     global const float *restrict places, int2 views,
                     global const float *restrict air, int is_positive, int minus_log, int2 counted,
                     global uint *faults) {
    const Place at = place_in_lines((width + 7) / 8);
    const int first = 8 * at.x, view = at.line / rows, row = at.line % rows;
    if (first >= width) {
        return;
    }
    Line line = line_at(frames, strides, view, row, fields, field_strides,
                        places ? places[views.x + view * views.y] : -1);
    line.air = air ? air[at.line] : 1;
    out += offset_of(out_strides, view, row, 0);
    float8 values;
    if (first + 8 <= width && line.step == 1 && out_strides.s2 == 1 &&
        read_eight(line, first, is_positive, &values)) {
        vstore8(minus_log ? -log(values) : values, 0, out + first);
        return;
    }
    for (int x = first; x < min(first + 8, width); x++) {
        float value;
        const int fault = read_sample(line, x, is_positive, &value);
        if (fault != GOOD) {
            if (row >= counted.x && row < counted.y) {
                atomic_inc(faults + fault - 1);
            }
            value = repair(line, x, width, is_positive, fault);
        }
        out[x * out_strides.s2] = minus_log ? -log(value) : value;
    }
}
