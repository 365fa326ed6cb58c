// Plain arithmetic on whole buffers.

#include "device/lines.cl"

// The place of an item's element in the whole vector.
inline long place_in_vector(Lines lines) {
    return (long)lines.first * lines.items + get_global_id(0);
}

// to = keep * to + gain * from, where a factor of 0 means that its buffer is not read.
LINES_KERNEL combine(Lines lines, global float *to, global const float *from, long count,
                     float keep, float gain) {
    const long i = get_global_id(0);
    if (place_in_vector(lines) < count) {
        to[i] = (keep != 0 ? keep * to[i] : 0) + (gain != 0 ? gain * from[i] : 0);
    }
}

LINES_KERNEL raise_to(Lines lines, global float *values, long count, float least) {
    const long i = get_global_id(0);
    if (place_in_vector(lines) < count) {
        values[i] = values[i] < least ? least : values[i];
    }
}

// Each sum s becomes 1 / (offset + gain * s), at most `most`; an empty row or column gives `empty`.
LINES_KERNEL invert_sums(Lines lines, global float *sums, long count, float offset, float gain,
                         float most, float empty) {
    const long i = get_global_id(0);
    if (place_in_vector(lines) < count) {
        sums[i] = sums[i] > 0 ? fmin(1 / (offset + gain * sums[i]), most) : empty;
    }
}

// Zeroes the elements of the views that are held out; `run` floats make a view.
LINES_KERNEL hold_out(Lines lines, global float *values, long count, long run, int views,
                      int period, int phase) {
    const long i = get_global_id(0);
    if (place_in_vector(lines) < count && place_in_vector(lines) / run % views % period == phase) {
        values[i] = 0;
    }
}
