// Weighted sums over a window, for CPUs. An item keeps ROWS runs of sums. With SLIDES the window
// has several rows, and each row that is loaded serves them all.

#include "image/correlate_common.cl"

INLINED long row_at(Image image, int z, int y, bool is_inside) {
    return is_inside ? z * image.pitches.y + y * image.pitches.x
                     : row_start(image.size, image.pitches, image.mode, z, y);
}

// Loads a run that crosses the border. It is long and seldom used, so it is not inlined.
__attribute__((noinline)) Floats gather(global const float *values, long row, Ints columns,
                                        float constant_value) {
    const intsLanes column = {columns};
    floatsLanes lanes;
    EACH(lane, WIDTH) {
        lanes.each[lane] =
            row < 0 || column.each[lane] < 0 ? constant_value : values[row + column.each[lane]];
    }
    return lanes.all;
}

INLINED Floats fetch(Image image, long row, int x, Ints columns, bool is_inside) {
    return is_inside || (row >= 0 && x >= 0 && x + WIDTH <= image.size.x)
               ? load_floats(image.values + row + x)
               : gather(image.values, row, columns, image.constant_value);
}

INLINED void add_weighted(Floats *sums, const Floats *rows, float weight) {
    if (weight != 0) {
        EACH(row, ROWS) {
            ADD_WEIGHTED(sums[row], rows[row], weight);
        }
    }
}

// `corner` is the first element of the first window.
INLINED void add_windows(Floats *sums, Image image, global const float *weights, int4 corner,
                         int4 taps, bool is_inside) {
    for (int z = corner.z; z < corner.z + taps.z; z++, weights += taps.y * taps.x) {
        long starts[ROWS];
        EACH(row, ROWS) {
            starts[row] = row_at(image, z, corner.y + row, is_inside);
        }
        for (int tap = 0; tap < taps.x; tap++) {
            const int x = corner.x + tap;
            const Ints columns = is_inside || (x >= 0 && x + WIDTH <= image.size.x)
                                     ? x + lane_numbers()
                                     : columns_at(image.size.x, image.mode, x);
            Floats rows[2 * ROWS];
            EACH(row, ROWS) {
                rows[row] = fetch(image, starts[row], x, columns, is_inside);
            }
            add_weighted(sums, rows, weights[tap]);
            for (int first = 1; SLIDES && first < taps.y; first += ROWS) {
                EACH(k, ROWS) {
                    const int y = corner.y + ROWS - 1 + min(first + k, taps.y - 1);
                    rows[ROWS + k] =
                        fetch(image, row_at(image, z, y, is_inside), x, columns, is_inside);
                }
                EACH(k, ROWS) {
                    add_weighted(sums, rows + 1 + k,
                                 first + k < taps.y ? weights[(first + k) * taps.x + tap] : 0);
                }
                EACH(k, ROWS) {
                    rows[k] = rows[ROWS + k];
                }
            }
        }
    }
}

CORRELATE_KERNEL {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const Image image = {in, size, pitches, mode, constant_value};
    const int4 corner = (int4)(at.x, at.y, at.z, 0) - before;
    const int4 end = corner + taps + (int4)(WIDTH - 1, ROWS - 1, 0, 0);
    Floats sums[ROWS];
    EACH(row, ROWS) {
        sums[row] = 0;
    }
    if ((corner.x | corner.y | corner.z) >= 0 && end.x <= size.x && end.y <= size.y &&
        end.z <= size.z) {
        add_windows(sums, image, weights, corner, taps, true);
    } else {
        add_windows(sums, image, weights, corner, taps, false);
    }
    EACH(row, ROWS) {
        if (at.y + row < size.y) {
            store_floats(out + row_at(image, at.z, at.y + row, true) + at.x, sums[row],
                         size.x - at.x);
        }
    }
}
