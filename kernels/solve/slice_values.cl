// Measuring and scaling each slice of an interleaved array by itself.

#include "solve/parts.cl"

#define SCANNED 256 // floats for each item of measure_slices; mirrors lib/solve/slice_values.c

// Raises `largest` to the bits of each slice's largest magnitude, which are ordered as the floats
// are. A line has `count` floats, and all those of one item lie in the same lane.
LINES_KERNEL measure_slices(Lines lines, global uint *largest, global const uint *restrict values,
                            long count) {
    const Place at = place_in_lines(lines.items);
    const int item = get_local_id(0);
    const long first = (long)(at.x - item) * SCANNED + item;
    uint most = 0;
    for (long i = first; i < min(first + SCANNED * LINE_ITEMS, count); i += LINE_ITEMS) {
        most = max(most, values[at.line * count + i] & 0x7fffffffu);
    }
    atomic_max(largest + (lines.first + at.line) / lines.cuts * LANES + item % LANES, most);
}

LINES_KERNEL multiply_slices(Lines lines, global Part *restrict values,
                             global const Part *restrict factors) {
    const Item at = item_in(lines);
    if (at.exists) {
        values[at.index] *= factors[at.slices];
    }
}
