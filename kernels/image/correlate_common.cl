// What the kernels for weighted sums over a window share. The weights are (z, y, x). The host may
// exchange y and z through `pitches`.

#include "device/runs.cl"
#include "image/border.cl"

#define CORRELATE_KERNEL                                                                           \
    RUNS_KERNEL correlate(global float *restrict out, global const float *restrict in,             \
                          global const float *restrict weights, int4 size, long2 pitches,          \
                          int4 taps, int4 before, int mode, float constant_value)

typedef struct {
    global const float *values;
    int4 size;
    long2 pitches; // of y and z
    int mode;
    float constant_value;
} Image;

// The index of a row's first element, or -1 for a row that holds only the border's constant.
inline long row_start(int4 size, long2 pitches, int mode, int z, int y) {
    z = resolve(z, size.z, mode);
    y = resolve(y, size.y, mode);
    return (z | y) >= 0 ? z * pitches.y + y * pitches.x : -1;
}

inline Ints columns_at(int count, int mode, int x) {
    intsLanes columns;
    for (int lane = 0; lane < WIDTH; lane++) {
        columns.each[lane] = resolve(x + lane, count, mode);
    }
    return columns.all;
}

// As in SciPy, a weight of zero does not pass on a NaN.
#define ADD_WEIGHTED(sum, value, weight) sum = (weight) != 0 ? sum + (weight) * (value) : sum
