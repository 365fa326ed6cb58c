// Joseph's projection for CPUs, from a guarded image. A work-item follows COLUMNS neighbouring
// rays of each of VIEWS similar views down the image, a band of lines at a time, so that the
// band stays in the first-level cache for all of them.

#include "linop/lanes.cl"
#include "projector/direct_common.cl"

#define BAND 8
#define EIGHT (float8)(0, 1, 2, 3, 4, 5, 6, 7)

// Unless told otherwise, LLVM uses 256-bit vectors in a function with no 512-bit arguments.
#ifdef __AVX512F__
#define FULL_WIDTH __attribute__((min_vector_width(512)))
#else
#define FULL_WIDTH
#endif

// Adds a band of lines to the rays of one view; the first ray meets the band at `position`.
FULL_WIDTH inline void add_band(Lanes *sums, global const Lanes *band, long position,
                                long per_column, long per_line, int band_lines, int extent,
                                int pitch) {
    const int whole = fixed_floor(position);
    const float start = fixed_fraction(position), across = per_column * 0x1p-32f;
    const float along = per_line * 0x1p-32f;
    const float reach = (COLUMNS - 1) * across;
    if (whole + reach < -BAND - 2 || whole > extent + BAND) {
        return;
    }
    uint8 offsets[BAND * COLUMNS / 8];
    float8 fractions[BAND * COLUMNS / 8];
    for (int line = 0; line < BAND; line++) {
#pragma unroll
        for (int x = 0; x < COLUMNS; x += 8) {
            // BAND is added so that truncation rounds down.
            float8 at = (EIGHT + x) * across + (line * along + (start + BAND));
            int8 left = convert_int8(at);
            const int entry = (line * COLUMNS + x) / 8;
            fractions[entry] = at - convert_float8(left);
            // Left of the line the unsigned index is huge, so both sides land in the right guard.
            uint8 index = as_uint8(left + (whole - BAND + GUARD)), last = extent + GUARD;
            index = line < band_lines ? (index < last ? index : last) + line * pitch : last;
            offsets[entry] = index * (uint)sizeof(Lanes);
        }
    }
#pragma unroll 1
    for (int x = 0; x < COLUMNS; x += 4) {
        Lanes rays[4] = {sums[x], sums[x + 1], sums[x + 2], sums[x + 3]};
#pragma unroll
        for (int line = 0; line < BAND; line++) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const int entry = line * COLUMNS + x + k;
                global const Lanes *at =
                    (global const Lanes *)((global const char *)band + ((uint *)offsets)[entry]);
                rays[k] += at[0] + ((float *)fractions)[entry] * (at[1] - at[0]);
            }
        }
#pragma unroll
        for (int k = 0; k < 4; k++) {
            sums[x + k] = rays[k];
        }
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
project(global const Lanes *restrict image, global const RayView *restrict views,
        global const long *restrict centers, global Lanes *restrict sinogram, int first_view,
        int end_view, int view_count, int width, int extent, int lines, int pitch) {
    const int first_place = get_global_id(0) * COLUMNS;
    const int own_view = first_view + get_global_id(1) * VIEWS;
    const int own_views = min(VIEWS, end_view - own_view);
    const size_t group = get_global_id(2);
    views += own_view;
    image += group * lines * pitch;

    Lanes sums[VIEWS][COLUMNS];
    long starts[VIEWS];
    for (int k = 0; k < own_views; k++) {
        int column = views[k].per_column > 0 ? first_place : width - 1 - first_place;
        starts[k] = ray_start(views[k], column, centers[group]);
        for (int x = 0; x < COLUMNS; x++) {
            sums[k][x] = 0;
        }
    }
    for (int line = 0; line < lines; line += BAND) {
        for (int k = 0; k < own_views; k++) {
            add_band(sums[k], image + (size_t)line * pitch, starts[k] + line * views[k].per_line,
                     abs(views[k].per_column), views[k].per_line, lines - line, extent, pitch);
        }
    }
    for (int k = 0; k < own_views; k++) {
        global Lanes *row = sinogram + (group * view_count + views[k].index) * width;
        for (int place = first_place; place < min(first_place + COLUMNS, width); place++) {
            int column = views[k].per_column > 0 ? place : width - 1 - place;
            row[column] = sums[k][place - first_place] * views[k].length;
        }
    }
}
