// The steps around the FFTs of Paganin's filter; see lib/prep/paganin.c.
#include "device/common.cl"
#include "prep/padding.cl"

#define DARKEST 1e-6f // replaces a transmission that has no logarithm

// The offsets of a sample in both frames of a pair. An odd last frame is paired with itself.
inline long2 pair_offsets(Strides strides, int frame_count, int height, long row, int x) {
    const int first = 2 * (int)(row / height), y = row % height;
    return (long2)(offset_of(strides, first, y, x),
                   offset_of(strides, min(first + 1, frame_count - 1), y, x));
}

LINES_KERNEL load_rows(global float2 *restrict batch, global const float *restrict frames,
                       Strides strides, int frame_count, int2 size, long first_row, int length,
                       int has_logarithm) {
    const Place at = place_in_lines(length);
    if (at.x < length) {
        const long2 from = pair_offsets(strides, frame_count, size.y, first_row + at.line,
                                        padded_column(at.x, size.x, length));
        const float2 value = (float2)(frames[from.x], frames[from.y]);
        batch[(long)at.line * length + at.x] = has_logarithm ? exp(-fmax(value, -40)) : value;
    }
}

LINES_KERNEL store_rows(global const float2 *restrict batch, global float *restrict frames,
                        Strides strides, int frame_count, int2 size, long first_row, int length,
                        int has_logarithm) {
    const Place at = place_in_lines(length);
    if (at.x < size.x) {
        const long2 to = pair_offsets(strides, frame_count, size.y, first_row + at.line, at.x);
        float2 value = batch[(long)at.line * length + at.x];
        value = has_logarithm ? -log(fmax(value, DARKEST)) : value;
        frames[to.y] = value.y;
        frames[to.x] = value.x;
    }
}

// The batch holds `count` columns from `first` on, counted through the pairs. `lengths` are those
// of the transforms along x and y.
#define COLUMN_PARAMETERS                                                                          \
    global float2 *restrict batch, global float2 *restrict spectra, long first, int count,         \
        int height, int2 lengths, float2 filter_lengths

inline long spectrum_index(long column, int y, int height, int2 lengths) {
    return (column / lengths.x * height + y) * lengths.x + column % lengths.x;
}

LINES_KERNEL load_columns(COLUMN_PARAMETERS) {
    const Place at = place_in_lines(count);
    if (at.x < count) {
        batch[(long)at.x * lengths.y + at.line] = spectra[spectrum_index(
            first + at.x, padded_column(at.line, height, lengths.y), height, lengths)];
    }
}

LINES_KERNEL damp(COLUMN_PARAMETERS) {
    const Place at = place_in_lines(lengths.y);
    if (at.x < lengths.y) {
        const int2 index = (int2)((first + at.line) % lengths.x, at.x);
        const float2 k = convert_float2(min(index, lengths - index)) * 2 * M_PI_F * filter_lengths /
                         convert_float2(lengths);
        batch[(long)at.line * lengths.y + at.x] /= (1 + dot(k, k)) * lengths.x * lengths.y;
    }
}

LINES_KERNEL store_columns(COLUMN_PARAMETERS) {
    const Place at = place_in_lines(count);
    if (at.x < count) {
        spectra[spectrum_index(first + at.x, at.line, height, lengths)] =
            batch[(long)at.x * lengths.y + at.line];
    }
}
