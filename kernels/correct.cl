// From detector counts to line integrals. Frames are (frame, row, column) with any strides.

#include "common.cl"

#define REPAIR_REACH 8 // columns to each side in which a bad sample looks for good ones
#define DARKEST 1e-6f  // the transmission of a starved sample with no good neighbour
enum { GOOD, NOT_FINITE, DEAD, STARVED }; // mirrors CorrectionFaults, from 1

LINES_KERNEL add_frames(global float *restrict sum, global const Input *restrict frames,
                        Strides strides, int count, int width, float weight) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    float total = 0;
    for (int frame = 0; frame < count; frame++) {
        total += frames[offset_of(strides, frame, at.line, at.x)];
    }
    sum[(size_t)at.line * width + at.x] += total * weight;
}

LINES_KERNEL find_beam(global int *found, global const float *flat, global const float *dark,
                       int width) {
    const Place at = place_in_lines(width);
    const size_t pixel = (size_t)at.line * width + at.x;
    if (at.x < width && !*found && flat[pixel] > (dark ? dark[pixel] : 0)) {
        atomic_or(found, 1);
    }
}

// One detector row of one frame. `flat` and `dark` may be null; `air` stands in for a flat.
typedef struct {
    global const Input *counts;
    long step;
    global const float *flat, *dark;
    float air;
} Line;

inline Line line_at(global const Input *frames, Strides strides, uint index, int rows, int width,
                    global const float *flat, global const float *dark, int2 field_rows) {
    const size_t field = (size_t)(field_rows.x + index % rows * field_rows.y) * width;
    Line line = {frames + offset_of(strides, index / rows, index % rows, 0), strides.s2,
                 flat ? flat + field : 0, dark ? dark + field : 0, 1};
    return line;
}

inline float above_dark(Line line, int x) {
    return line.counts[x * line.step] - (line.dark ? line.dark[x] : 0);
}

// The open beam in each line: the brighter of its two edges, since the sample may cover one.
LINES_KERNEL measure_air(global float *restrict air, global const Input *restrict frames,
                         Strides strides, int lines, int rows, int width,
                         global const float *restrict dark, int2 field_rows) {
    const int index = place_in_lines(lines).x, edge = clamp(width / 32, 1, 32);
    if (index >= lines) {
        return;
    }
    const Line line = line_at(frames, strides, index, rows, width, 0, dark, field_rows);
    float left = 0, right = 0;
    for (int x = 0; x < edge; x++) {
        left += above_dark(line, x);
        right += above_dark(line, width - 1 - x);
    }
    air[index] = fmax(left, right) / edge;
}

inline int read_sample(Line line, int x, int minus_log, float *value) {
    const float beam = line.flat ? line.flat[x] - (line.dark ? line.dark[x] : 0) : line.air;
    *value = above_dark(line, x) / beam;
    if (!(beam > 0 && beam < INFINITY)) {
        return DEAD;
    }
    return !(fabs(*value) < INFINITY) ? NOT_FINITE : minus_log && *value <= 0 ? STARVED : GOOD;
}

// The mean of the nearest good samples in the row, which streaks least.
inline float repair(Line line, int x, int width, int minus_log, int fault) {
    for (int distance = 1; distance <= REPAIR_REACH; distance++) {
        float sum = 0, value;
        int count = 0;
        for (int at = x - distance; at <= x + distance; at += 2 * distance) {
            if (at >= 0 && at < width && read_sample(line, at, minus_log, &value) == GOOD) {
                sum += value;
                count++;
            }
        }
        if (count > 0) {
            return sum / count;
        }
    }
    return fault == STARVED ? DARKEST : minus_log || line.flat ? 1 : 0;
}

// Eight sound samples at once, which is all but always the case. A CPU runs the branches above
// one sample at a time.
inline bool read_eight(Line line, int x, int minus_log, float8 *values) {
    const float8 dark = line.dark ? vload8(0, line.dark + x) : 0;
    const float8 beam = line.flat ? vload8(0, line.flat + x) - dark : line.air;
    *values = (convert_float8(vload8(0, line.counts + x)) - dark) / beam;
    const int8 sound = (beam > 0) & (beam < INFINITY) & (*values < INFINITY) &
                       (*values > (minus_log ? 0 : -INFINITY));
    const long4 pairs = as_long4(sound);
    return (pairs.x & pairs.y & pairs.z & pairs.w) == -1;
}

// An item takes eight columns.
LINES_KERNEL correct(global float *restrict out, Strides out_strides,
                     global const Input *restrict frames, Strides strides, int rows, int width,
                     global const float *restrict flat, global const float *restrict dark,
                     int2 field_rows, global const float *restrict air, int minus_log,
                     global uint *faults) {
    const Place at = place_in_lines((width + 7) / 8);
    const int first = 8 * at.x;
    if (first >= width) {
        return;
    }
    Line line = line_at(frames, strides, at.line, rows, width, flat, dark, field_rows);
    line.air = air ? air[at.line] : 1;
    out += offset_of(out_strides, at.line / rows, at.line % rows, 0);
    float8 values;
    if (first + 8 <= width && line.step == 1 && out_strides.s2 == 1 &&
        read_eight(line, first, minus_log, &values)) {
        vstore8(minus_log ? -log(values) : values, 0, out + first);
        return;
    }
    for (int x = first; x < min(first + 8, width); x++) {
        float value;
        const int fault = read_sample(line, x, minus_log, &value);
        if (fault != GOOD) {
            atomic_inc(faults + fault - 1);
            value = repair(line, x, width, minus_log, fault);
        }
        out[x * out_strides.s2] = minus_log ? -log(value) : value;
    }
}
