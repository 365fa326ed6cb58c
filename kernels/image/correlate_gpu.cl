// Weighted sums over a window, for GPUs. An item keeps four neighbouring sums in each of ROWS rows,
// and uses each loaded run of four values for as many sums as it can. ALIGNED says that the row
// length is a multiple of four.

#include "image/correlate_common.cl"

INLINED float4 load_run(global const float *from) {
    return ALIGNED ? *(global const float4 *)from : load_floats(from);
}

INLINED float4 gather(Image image, long row, int4 columns) {
    global const float *values = image.values + max(row, 0L);
    const int4 at = max(columns, 0);
    return columns < 0 ? image.constant_value
                       : (float4)(values[at.x], values[at.y], values[at.z], values[at.w]);
}

// The weight of a tap, or 0 beyond either end of the window.
INLINED float weight_at(global const float *weights, int tap, int count) {
    return (uint)tap < (uint)count ? weights[tap] : 0;
}

INLINED void store_sums(global float *out, const float4 *sums, Image image, Spot at) {
    EACH(row, ROWS) {
        global float *to = out + at.z * image.pitches.y + (at.y + row) * image.pitches.x + at.x;
        if (at.y + row < image.size.y && ALIGNED) {
            *(global float4 *)to = sums[row];
        } else if (at.y + row < image.size.y) {
            store_floats(to, sums[row], image.size.x - at.x);
        }
    }
}

#if SLIDES

#define TOGETHER 4 // rows that are loaded before the first is used

// For a window one element wide: each row is added to all the sums whose windows hold it.
CORRELATE_KERNEL {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const Image image = {in, size, pitches, mode, constant_value};
    const int4 columns = min(at.x + lane_numbers(), size.x - 1);
    const int last = taps.y + ROWS - 2;
    float4 sums[ROWS] = {0};
    for (int z = 0; z < taps.z; z++, weights += taps.y) {
        const int slice = resolve(at.z + z - before.z, size.z, mode);
        float recent[ROWS - 1 + TOGETHER] = {0};
#pragma unroll 1
        for (int first = 0; first <= last; first += TOGETHER) {
            float4 rows[TOGETHER];
            EACH(k, TOGETHER) {
                const int y = resolve(at.y + min(first + k, last) - before.y, size.y, mode);
                const long row = slice * pitches.y + y * pitches.x;
                rows[k] = (slice | y) < 0 ? constant_value
                          : ALIGNED       ? load_run(in + row + at.x)
                                          : gather(image, row, columns);
                recent[ROWS - 1 + k] = weight_at(weights, first + k, taps.y);
            }
            EACH(k, TOGETHER) {
                EACH(row, ROWS) {
                    ADD_WEIGHTED(sums[row], rows[k], recent[ROWS - 1 + k - row]);
                }
            }
            EACH(k, ROWS - 1) {
                recent[k] = recent[k + TOGETHER];
            }
        }
    }
    store_sums(out, sums, image, at);
}

#else

// For any window: goes along its rows in whole runs, of which each lane is added to four sums.
CORRELATE_KERNEL {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const Image image = {in, size, pitches, mode, constant_value};
    const int lead = -before.x & 3; // lanes of the first run that precede the first window
    floatsLanes sums[ROWS] = {0};
    for (int z = 0; z < taps.z; z++) {
        for (int y = 0; y < taps.y; y++, weights += taps.x) {
            long starts[ROWS];
            EACH(row, ROWS) {
                starts[row] =
                    row_start(size, pitches, mode, at.z + z - before.z, at.y + row + y - before.y);
            }
            float recent[7] = {0};
#pragma unroll 1
            for (int first = -lead; first < taps.x + 3; first += 4) {
                const int x = at.x + first - before.x;
                floatsLanes runs[ROWS];
                if (x >= 0 && x + 4 <= size.x) {
                    EACH(row, ROWS) {
                        runs[row].all =
                            starts[row] < 0 ? constant_value : load_run(in + starts[row] + x);
                    }
                } else {
                    const int4 columns = columns_at(size.x, mode, x);
                    EACH(row, ROWS) {
                        runs[row].all =
                            starts[row] < 0 ? constant_value : gather(image, starts[row], columns);
                    }
                }
                EACH(k, 4) {
                    recent[3 + k] = weight_at(weights, first + k, taps.x);
                }
                EACH(row, ROWS) {
                    EACH(pair, 16) {
                        ADD_WEIGHTED(sums[row].each[pair % 4], runs[row].each[pair / 4],
                                     recent[3 + pair / 4 - pair % 4]);
                    }
                }
                EACH(k, 3) {
                    recent[k] = recent[k + 4];
                }
            }
        }
    }
    float4 results[ROWS];
    EACH(row, ROWS) {
        results[row] = sums[row].all;
    }
    store_sums(out, results, image, at);
}

#endif
