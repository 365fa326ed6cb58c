// From detector counts to line integrals, for any kernel that reads frames. The frames are (frame,
// row, column) with any strides.

#include "device/common.cl"
#include "device/inlined.cl"

#define REPAIR_REACH 8 // columns to each side in which a bad sample looks for good ones
#define DARKEST 1e-6f  // the transmission of a starved sample with no good neighbour
enum { GOOD, NOT_FINITE, DEAD, STARVED }; // mirrors CorrectionFaults, from 1

// One detector row of one frame. The flats and the dark may be null; `air` is a factor on the flat,
// or stands in for one.
typedef struct {
    global const Input *counts;
    long step;
    global const float *dark, *flat, *next_flat;
    float towards_next, air;
    bool tallied;
} Line;

// `fields` is null, or (frame, row, column): the dark, then the flats. `place` is the view's
// position among the flats, counted from 0, or negative if there are no flats.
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

inline float above_dark(const Line *line, int x) {
    return line->counts[x * line->step] - (line->dark ? line->dark[x] : 0);
}

inline int judge_count(const Line *line, int x, float count, int is_positive, float *value) {
    float beam = line->flat ? line->flat[x] - line->dark[x] : 1;
    if (line->next_flat) {
        beam += line->towards_next * (line->next_flat[x] - line->flat[x]);
    }
    beam *= line->air;
    *value = (count - (line->dark ? line->dark[x] : 0)) / beam;
    if (!(beam > 0 && beam < INFINITY)) {
        return DEAD;
    }
    return !(fabs(*value) < INFINITY) ? NOT_FINITE : is_positive && *value <= 0 ? STARVED : GOOD;
}

inline int read_sample(const Line *line, int x, int is_positive, float *value) {
    return judge_count(line, x, line->counts[x * line->step], is_positive, value);
}

// The mean of the nearest good samples in the row. This repair makes the weakest streaks.
inline float repair(const Line *line, int x, int width, int is_positive, int fault) {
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
    return fault == STARVED ? DARKEST : is_positive || line->flat ? 1 : 0;
}

// The fast path for eight good samples at once, which is nearly always the case. A CPU runs the
// branches above one sample at a time.
INLINED bool read_eight(const Line *line, int x, int is_positive, float8 *values) {
    const float8 dark = line->dark ? vload8(0, line->dark + x) : 0;
    float8 beam = line->flat ? vload8(0, line->flat + x) - dark : 1;
    if (line->next_flat) {
        beam += line->towards_next * (vload8(0, line->next_flat + x) - vload8(0, line->flat + x));
    }
    beam *= line->air;
    *values = (convert_float8(vload8(0, line->counts + x)) - dark) / beam;
    const int8 sound = (beam > 0) & (beam < INFINITY) & (*values < INFINITY) &
                       (*values > (is_positive ? FLT_MIN : -INFINITY));
    const long4 pairs = as_long4(sound);
    return (pairs.x & pairs.y & pairs.z & pairs.w) == -1;
}

// `places` holds the `place` of every view of the scan, and is null without flats. `gains` likewise
// holds the beam's strength, or is null. Frame i is the scan's view views.x + i * views.y. Faults
// count in the rows `counted`.
typedef struct {
    global const Input *counts;
    global const float *fields, *places, *gains, *air;
    global uint *faults;
    Strides strides, field_strides;
    int rows, width, is_positive, minus_log;
    int2 views, counted;
} Frames;

// Mirrors CORRECTION_ARGUMENTS in lib/prep/correction.h.
#define FRAMES_PARAMETERS                                                                          \
    global const Input *restrict counts, global const float *restrict fields,                      \
        global const float *restrict places, global const float *restrict gains,                   \
        global const float *restrict air, global uint *faults, Strides strides,                    \
        Strides field_strides, int rows, int columns, int is_positive, int minus_log, int2 views,  \
        int2 counted
#define GIVEN_FRAMES                                                                               \
    {                                                                                              \
        counts, fields, places, gains, air, faults, strides, field_strides, rows, columns,         \
            is_positive, minus_log, views, counted                                                 \
    }

// A row past the last repeats the last. Only a line's owner counts the line's faults.
inline Line line_of(const Frames *frames, int view, int row, bool is_owner) {
    const int real = min(row, frames->rows - 1), in_scan = frames->views.x + view * frames->views.y;
    Line line = line_at(frames->counts, frames->strides, view, real, frames->fields,
                        frames->field_strides, frames->places ? frames->places[in_scan] : -1);
    line.air = frames->air     ? frames->air[(long)view * frames->rows + real]
               : frames->gains ? frames->gains[in_scan]
                               : 1;
    line.tallied = is_owner && row >= frames->counted.x && row < frames->counted.y;
    return line;
}

// A repaired sample, before the logarithm. A column outside the line repeats the line's edge.
inline float sound_sample(const Frames *frames, const Line *line, int x) {
    const int column = clamp(x, 0, frames->width - 1);
    float value;
    const int fault = read_sample(line, column, frames->is_positive, &value);
    if (fault == GOOD) {
        return value;
    }
    if (line->tallied && column == x) {
        atomic_inc(frames->faults + fault - 1);
    }
    return repair(line, column, frames->width, frames->is_positive, fault);
}

#define FINISHED(frames, values) ((frames)->minus_log ? -log(values) : (values))

// Minus the logarithm of normal, positive numbers, to two units in the last place. The library's
// takes a CPU several times as long.
INLINED float8 minus_log_of_normal(float8 x) {
    const int8 exponent = (as_int8(x) - as_int(M_SQRT1_2_F)) >> 23;
    const float8 mantissa = as_float8(as_int8(x) - exponent * (1 << 23));
    const float8 s = (1 - mantissa) / (1 + mantissa), t = s * s;
    const float8 series =
        s * (2 + t * (2 / 3.0f + t * (2 / 5.0f + t * (2 / 7.0f + t * (2 / 9.0f)))));
    return series - convert_float8(exponent) * M_LN2_F;
}

inline float8 eight_doubtful_samples(const Frames *frames, Line line, int first) {
    float8 values = 1;
#pragma unroll 1
    for (int x = first; x < first + 8; x++) {
        values = (float8)(values.s1234, values.s567, sound_sample(frames, &line, x));
    }
    return FINISHED(frames, values);
}

// The finished samples from `first` on. Values past the line's end are meaningless.
INLINED float8 eight_samples(const Frames *frames, const Line *line, int first) {
    float8 values;
    if (first + 8 <= frames->width && line->step == 1 &&
        read_eight(line, first, frames->is_positive, &values)) {
        return frames->minus_log ? minus_log_of_normal(values) : values;
    }
    return eight_doubtful_samples(frames, *line, first);
}
