// A mixed difference over the corners of a square cancels all that is flat or slopes evenly, and
// keeps the noise's deviation. Edges are few, so a robust spread of those differences is the
// noise's. The squares' sides are longer than a pixel, because reconstruction and interpolation
// make the noise of neighbours alike.

#include "lib/measure/noise.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define SIDE 2
#define LEAST_SHARE 0.01 // of the squares that must show noise
#define MOST_SORTED 4096
#define MEDIAN_OF_NORMAL 0.6745 // of the magnitude
#define CUT 2.0                 // in deviations
#define DEVIATION_WITHIN_CUT 0.8796

// Masked and clipped areas have no noise, and say nothing about that of the rest.
static bool is_flat(const double *at, int64_t nx) {
    return (at[-1] == at[0] && at[0] == at[1]) || (at[-nx] == at[0] && at[0] == at[nx]);
}

static int64_t gather(double *magnitudes, const double *values, const Shape *shape) {
    const int64_t ny = shape->dims[1];
    const int64_t nx = shape->dims[2];
    const int64_t corners[] = {0, SIDE, SIDE * nx, SIDE * nx + SIDE};
    int64_t count = 0;
    for (int64_t line = 0; line < shape->dims[0] * ny; line++) {
        for (int64_t x = 1; line % ny > 0 && line % ny + SIDE + 1 < ny && x + SIDE + 1 < nx; x++) {
            const double *at = values + line * nx + x;
            bool counts = true;
            for (size_t i = 0; i < COUNT_OF(corners); i++) {
                counts = counts && !is_flat(at + corners[i], nx);
            }
            magnitudes[count] = fabs(at[0] - at[corners[1]] - at[corners[2]] + at[corners[3]]) / 2;
            count += counts && isfinite(magnitudes[count]);
        }
    }
    return count;
}

// The median of integers moves in coarse steps, so it only sets the cut for a mean square.
static double robust_deviation(const double *magnitudes, int64_t count) {
    double some[MOST_SORTED];
    const int64_t sorted = min64(count, MOST_SORTED);
    for (int64_t i = 0; i < sorted; i++) {
        some[i] = magnitudes[i * count / sorted];
    }
    qsort(some, (size_t)sorted, sizeof *some, compare_doubles);
    const double cut = CUT * some[sorted / 2] / MEDIAN_OF_NORMAL;
    double squares = 0;
    double within = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += magnitudes[i] <= cut ? magnitudes[i] * magnitudes[i] : 0;
        within += magnitudes[i] <= cut;
    }
    return sqrt(squares / within) / DEVIATION_WITHIN_CUT;
}

bool noise_estimate(const double *values, const Shape *shape, double *noise, Error *error) {
    double *magnitudes = allocate(shape_count(shape), sizeof *magnitudes, error);
    if (!magnitudes) {
        return false;
    }
    const int64_t count = gather(magnitudes, values, shape);
    *noise = (double)count > LEAST_SHARE * (double)shape_count(shape)
                 ? robust_deviation(magnitudes, count)
                 : 0;
    free(magnitudes);
    return true;
}
