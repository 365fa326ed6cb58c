// Speckle tracking. Each plane holds a sum over the frames: the products of the sample with the
// reference at each shift of up to `reach`, and then the four moments.

#include "device/runs.cl"

enum { SAMPLE, SAMPLE_SQUARES, REFERENCE, REFERENCE_SQUARES };

// The reference is larger than the sample by `reach` on each side. `size` is the planes'.
RUNS_KERNEL multiply(global float *restrict planes, global const float *restrict sample,
                     global const float *restrict reference, int4 size, int4 sample_size,
                     int4 reference_size, int reach, float2 means) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const int side = 2 * reach + 1, moment = at.z - side * side;
    const int2 shift = moment < 0 ? (int2)(at.z % side, at.z / side) - reach : 0;
    Floats sum = 0;
    for (int frame = 0; frame < sample_size.w; frame++) {
        const Floats a = load_floats(sample + index_in(sample_size, frame, at.y, at.x)) - means.x;
        const Floats b =
            load_floats(reference + index_in(reference_size, frame, at.y + reach - shift.y,
                                             at.x + reach - shift.x)) -
            means.y;
        const Floats own = moment < REFERENCE ? a : b;
        sum += moment < 0 ? a * b : moment % 2 ? own * own : own;
    }
    store_floats(planes + index_in(size, at.z, at.y, at.x), sum, size.x - at.x);
}

// The planes now hold means over the windows and the frames.
typedef struct {
    global const float *at;
    int4 size;
    int reach;
} Planes;

inline float moment_at(Planes planes, int moment, int2 shift) {
    const int side = 2 * planes.reach + 1;
    return planes.at[index_in(planes.size, side * side + moment, -shift.y, -shift.x)];
}

// The variance, or 0 if it is no larger than float32's rounding of the mean.
inline float variance_at(Planes planes, int moment, int2 shift) {
    const float mean = moment_at(planes, moment, shift),
                square = moment_at(planes, moment + 1, shift);
    return square - mean * mean > 1e-5f * square ? square - mean * mean : 0;
}

// Minus the correlation coefficient, without the sample's deviation, which no shift changes.
inline float cost_at(Planes planes, int2 shift) {
    const int plane = (shift.y + planes.reach) * (2 * planes.reach + 1) + shift.x + planes.reach;
    const float variance = variance_at(planes, REFERENCE, shift);
    const float covariance = planes.at[index_in(planes.size, plane, 0, 0)] -
                             moment_at(planes, SAMPLE, 0) * moment_at(planes, REFERENCE, shift);
    return variance > 0 ? -covariance * rsqrt(variance) : 0;
}

// The step to the minimum of the quadratic through the costs around a shift; NaN if there is no
// minimum within a pixel.
inline float2 refine(Planes planes, int2 shift) {
    float c[3][3];
    EACH(k, 9) {
        c[k / 3][k % 3] = cost_at(planes, shift + (int2)(k % 3 - 1, k / 3 - 1));
    }
    const float2 slope = 0.5f * (float2)(c[1][2] - c[1][0], c[2][1] - c[0][1]);
    const float xx = c[1][2] + c[1][0] - 2 * c[1][1], yy = c[2][1] + c[0][1] - 2 * c[1][1];
    const float xy = 0.25f * (c[2][2] + c[0][0] - c[2][0] - c[0][2]),
                determinant = xx * yy - xy * xy;
    const float2 step =
        (float2)(xy * slope.y - yy * slope.x, xy * slope.x - xx * slope.y) / determinant;
    return xx > 0 && determinant > 0 && fabs(step.x) <= 1 && fabs(step.y) <= 1 ? step : NAN;
}

// Picks the best shift; the outermost shifts serve only the fit. Counts the pixels whose fit fails
// in the rows `counted`.
RUNS_KERNEL pick(global float *restrict out, global const float *restrict means, int4 size,
                 int4 planes_size, int reach, int margin, int2 counted, global uint *unfitted) {
    const Spot at = spot_in(size);
    if (!at.exists) {
        return;
    }
    const Planes planes = {means + index_in(planes_size, 0, at.y + margin, at.x + margin),
                           planes_size, reach};
    const float variance = variance_at(planes, SAMPLE, 0);
    int2 best = 0;
    float least = 0;
    for (int y = 1 - reach; variance > 0 && y < reach; y++) {
        for (int x = 1 - reach; x < reach; x++) {
            const float cost = cost_at(planes, (int2)(x, y));
            best = cost < least ? (int2)(x, y) : best;
            least = cost < least ? cost : least;
        }
    }
    float2 step = least < 0 ? refine(planes, best) : NAN;
    if (isnan(step.x)) {
        step = 0;
        if (at.y >= counted.x && at.y < counted.y) {
            atomic_inc(unfitted);
        }
    }
    out[index_in(size, 0, at.y, at.x)] = best.y + step.y;
    out[index_in(size, 1, at.y, at.x)] = best.x + step.x;
}
