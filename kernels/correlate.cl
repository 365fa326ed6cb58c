// Weighted sums over a window. An item keeps ROWS sums. With SLIDES the window has several rows,
// and each row that is loaded serves them all. The host may exchange y and z through `pitches`.

#include "border.cl"
#include "runs.cl"

typedef struct {
    global const float *values;
    int4 size;
    long2 pitches; // of y and z
    int mode;
    float constant_value;
} Image;

// Where a row starts, or -1 for a row of the constant.
inline long row_at(Image image, int z, int y, bool is_inside) {
    if (!is_inside) {
        z = resolve(z, image.size.z, image.mode);
        y = resolve(y, image.size.y, image.mode);
    }
    return is_inside || (z | y) >= 0 ? z * image.pitches.y + y * image.pitches.x : -1;
}

inline Ints columns_at(Image image, int x) {
    intsLanes columns;
    for (int lane = 0; lane < WIDTH; lane++) {
        columns.each[lane] = resolve(x + lane, image.size.x, image.mode);
    }
    return columns.all;
}

inline Floats fetch(Image image, long row, int x, Ints columns, bool is_inside) {
    if (is_inside || (WIDTH > 1 && row >= 0 && x >= 0 && x + WIDTH <= image.size.x)) {
        return load_floats(image.values + row + x);
    }
    const intsLanes column = {columns};
    floatsLanes lanes;
#pragma unroll 1
    for (int lane = 0; lane < WIDTH; lane++) {
        lanes.each[lane] = row < 0 || column.each[lane] < 0 ? image.constant_value
                                                            : image.values[row + column.each[lane]];
    }
    return lanes.all;
}

// As in SciPy, a weight of zero does not pass on a NaN.
inline void add_weighted(Floats *sums, const Floats *rows, float weight) {
    if (weight != 0) {
        EACH(row, ROWS) {
            sums[row] += weight * rows[row];
        }
    }
}

// `corner` is the first element of the first window; the weights are (z, y, x).
inline __attribute__((always_inline)) void add_windows(Floats *sums, Image image,
                                                       global const float *weights, int4 corner,
                                                       int4 taps, bool is_inside) {
    for (int z = corner.z; z < corner.z + taps.z; z++, weights += taps.y * taps.x) {
        long starts[ROWS];
        EACH(row, ROWS) {
            starts[row] = row_at(image, z, corner.y + row, is_inside);
        }
        for (int tap = 0; tap < taps.x; tap++) {
            const int x = corner.x + tap;
            const Ints columns = is_inside ? 0 : columns_at(image, x);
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

RUNS_KERNEL correlate(global float *restrict out, global const float *restrict in,
                      global const float *restrict weights, int4 size, long2 pitches, int4 taps,
                      int4 before, int mode, float constant_value) {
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
