// The structural similarity of two images over each window of SIDE along y and x and `depth` along
// z that lies within them. An item takes ROWS rows, whose windows share the sums over their rows.

#include "device/runs.cl"

#define SIDE 7 // mirrors lib/image/similarity.h

typedef struct {
    Floats a, b, aa, bb, ab;
} Sums;

// The values are divided by their range, so that the constants are those of a range of 1.
RUNS_KERNEL similarity(global float *restrict out, global const float *restrict a,
                       global const float *restrict b, int4 size, int4 padded, int depth,
                       float scale) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    a += index_in(padded, at.z, at.y, at.x);
    b += index_in(padded, at.z, at.y, at.x);
    // Sum the differences from an element that all the windows share, so that an offset in the data
    // costs no accuracy.
    const long shared = index_in(padded, depth / 2, SIDE - 1, SIDE / 2);
    const Floats origin_a = load_floats(a + shared), origin_b = load_floats(b + shared);
    Sums sums[ROWS] = {0};
#pragma unroll 1
    for (int y = 0; y < ROWS + SIDE - 1; y++) {
        Sums line = {0};
        for (int z = 0; z < depth; z++) {
            EACH(x, SIDE) {
                const Floats u = (load_floats(a + index_in(padded, z, y, x)) - origin_a) * scale;
                const Floats v = (load_floats(b + index_in(padded, z, y, x)) - origin_b) * scale;
                line.a += u, line.b += v, line.aa += u * u, line.bb += v * v, line.ab += u * v;
            }
        }
        EACH(row, ROWS) {
            if (y >= row && y < row + SIDE) {
                Sums *sum = sums + row;
                sum->a += line.a, sum->b += line.b;
                sum->aa += line.aa, sum->bb += line.bb, sum->ab += line.ab;
            }
        }
    }
    const float count = SIDE * SIDE * depth, c1 = 0.01f * 0.01f, c2 = 0.03f * 0.03f;
    EACH(row, ROWS) {
        const Sums sum = sums[row];
        const Floats u = origin_a * scale + sum.a / count, v = origin_b * scale + sum.b / count;
        const Floats variances =
            (sum.aa + sum.bb - (sum.a * sum.a + sum.b * sum.b) / count) / (count - 1);
        const Floats covariance = (sum.ab - sum.a * sum.b / count) / (count - 1);
        if (at.y + row < size.y) {
            store_floats(out + index_in(size, at.z, at.y + row, at.x),
                         (2 * u * v + c1) / (u * u + v * v + c1) * (2 * covariance + c2) /
                             (variances + c2),
                         size.x - at.x);
        }
    }
}
