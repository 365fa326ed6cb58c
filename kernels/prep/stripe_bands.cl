// Sorts each detector column over the views, and makes its profile: the mean of each band of ranks.
// Later, moves the column's samples as those means were moved. The lanes are adjacent columns.
#include "device/common.cl"
#include "device/inlined.cl"
#include "linop/lanes.cl"

#define BANDS 15 // a profile has 16 floats for each column, with the last band twice

// The sort is bitonic with every comparison ascending, so that ranks past the last can stand for
// infinity. An item holds 16 ranks and does four steps on them.
inline void order(Lanes *low, Lanes *high) {
    const Lanes a = *low, b = *high;
    *low = a < b ? a : b;
    *high = a < b ? b : a;
}

// Merges blocks of `size`: with `mirrored` from two sorted halves, else from a bitonic sequence.
INLINED void merge_blocks(Lanes *values, int size, bool mirrored) {
#pragma unroll
    for (int stride = 8; stride > 0; stride /= 2) {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            if (stride < size && !(i & stride)) {
                order(values + i,
                      values + (mirrored && 2 * stride == size ? i ^ (size - 1) : i + stride));
            }
        }
    }
}

inline Lanes load_columns(global const float *line, long step, int first, int width) {
#if LANES == 16
    if (step == 1 && first + LANES <= width) {
        return vload16(0, line + first);
    }
#endif
    LaneValues values;
    for (int lane = 0; lane < LANES; lane++) {
        values.each[lane] = line[min(first + lane, width - 1) * step];
    }
    return values.all;
}

// `sorted` is (rank, row, column), with `pitch` from one rank to the next.
LINES_KERNEL sort_runs(global Lanes *restrict sorted, int pitch, int count,
                       global const float *restrict scan, Strides strides, int2 size) {
    const int across = (size.x + LANES - 1) / LANES;
    const Place at = place_in_lines(across * size.y);
    if (at.x >= across * size.y) {
        return;
    }
    const int first = 16 * at.line;
    Lanes values[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        values[i] = first + i < count
                        ? load_columns(scan + offset_of(strides, first + i, at.x / across, 0),
                                       strides.s2, at.x % across * LANES, size.x)
                        : INFINITY;
    }
    merge_blocks(values, 2, true);
    merge_blocks(values, 4, true);
    merge_blocks(values, 8, true);
    merge_blocks(values, 16, true);
#pragma unroll
    for (int i = 0; i < 16; i++) {
        if (first + i < count) {
            sorted[(long)(first + i) * pitch + at.x] = values[i];
        }
    }
}

// The steps for the four bits of the rank from `shift` up.
LINES_KERNEL merge_runs(global Lanes *sorted, int pitch, int count, int columns, int shift,
                        int mirrored) {
    const Place at = place_in_lines(columns);
    const int low_bits = (1 << shift) - 1;
    const int first = (at.line >> shift << (shift + 4)) + (at.line & low_bits);
    if (at.x >= columns || first >= count) {
        return;
    }
    const int upper_first = mirrored ? first ^ low_bits : first;
    Lanes values[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int rank = (i < 8 ? first : upper_first) + (i << shift);
        values[i] = rank < count ? sorted[(long)rank * pitch + at.x] : INFINITY;
    }
    if (mirrored) {
        merge_blocks(values, 16, true);
    } else {
        merge_blocks(values, 16, false);
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int rank = (i < 8 ? first : upper_first) + (i << shift);
        if (rank < count) {
            sorted[(long)rank * pitch + at.x] = values[i];
        }
    }
}

// Writes two copies of the profiles: `found` is kept, and the other copy will be smoothed.
LINES_KERNEL average_bands(global float *restrict found, global float *restrict smoothed,
                           global const Lanes *restrict sorted, int pitch, int count, int2 size) {
    const int across = (size.x + LANES - 1) / LANES;
    const Place at = place_in_lines(across * size.y);
    if (at.x >= across * size.y) {
        return;
    }
    const int band = min((int)at.line, BANDS - 1), first = band * count / BANDS;
    const int end = max((band + 1) * count / BANDS, first + 1);
    Lanes sum = 0;
    for (int rank = first; rank < end; rank++) {
        sum += sorted[(long)rank * pitch + at.x];
    }
    const LaneValues means = {sum / (float)(end - first)};
    const int x = at.x % across * LANES;
    for (int lane = 0; lane < LANES && x + lane < size.x; lane++) {
        const long index = ((long)(at.x / across) * size.x + x + lane) * 16 + at.line;
        found[index] = smoothed[index] = means.each[lane];
    }
}

// Moves each sample as the bands on either side of its value were moved. An item takes some views
// of one column.
LINES_KERNEL move_samples(global float *restrict scan, Strides strides, int count, int2 size,
                          global const float16 *restrict found,
                          global const float16 *restrict smoothed, int views_each) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int row = at.line % size.y, first = at.line / size.y * views_each;
    const float16 levels = found[(long)row * size.x + at.x];
    const float16 moves = smoothed[(long)row * size.x + at.x] - levels;
    const float16 rises = moves.s123456789abcdeff - moves, gaps = levels.s123456789abcdeff - levels;
    const float16 sharpness = gaps > 0x1p-100f ? 1 / gaps : 0;
    scan += offset_of(strides, 0, row, at.x);
    for (int view = first; view < min(first + views_each, count); view++) {
        const float value = scan[view * strides.s0];
        float16 passed = (value - levels) * sharpness;
        passed = passed > 0 ? passed : 0;
        const float16 parts = (passed < 1 ? passed : 1) * rises;
        const float8 eight = parts.lo + parts.hi;
        const float4 four = eight.lo + eight.hi;
        scan[view * strides.s0] = value + (moves.s0 + (four.x + four.y) + (four.z + four.w));
    }
}
