// The estimate uses the mixed difference (a - b - c + d) / 2 over the corners of small squares.
// That difference cancels constants and even slopes, and keeps the noise's standard deviation. Its
// noise is independent of the noise in the square's slope, so the steep squares, which hold the
// edges, can be left out without bias. A robust spread of the remaining differences is the noise.
// The squares are wider than a pixel, because reconstruction and interpolation correlate the noise
// of neighbours. The result is the median over slices, so one unusual slice does not decide it.

#include "lib/measure/noise.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define SIDE 2
#define LEAST_SHARE 0.01 // of the squares that must show noise
#define MOST_SORTED 4096
#define MEDIAN_OF_NORMAL 0.6745 // of the magnitude
#define CUT 2.0                 // in deviations
#define DEVIATION_WITHIN_CUT 0.8796

// Masked and clipped areas have no noise, and must not lower the estimate.
static bool is_flat(const double *at, int64_t nx) {
    return (at[-1] == at[0] && at[0] == at[1]) || (at[-nx] == at[0] && at[0] == at[nx]);
}

typedef struct {
    double mixed; // the mixed difference's magnitude
    double slope; // squared, in any unit
} Square;

static int64_t gather(Square *squares, const double *values, int64_t ny, int64_t nx) {
    int64_t count = 0;
    for (int64_t y = 1; y + SIDE + 1 < ny; y++) {
        for (int64_t x = 1; x + SIDE + 1 < nx; x++) {
            const double *top = values + y * nx + x;
            const double *bottom = top + SIDE * nx;
            const double diagonals[] = {top[0] - bottom[SIDE], top[SIDE] - bottom[0]};
            squares[count] = (Square){fabs(top[0] - top[SIDE] - bottom[0] + bottom[SIDE]) / 2,
                                      diagonals[0] * diagonals[0] + diagonals[1] * diagonals[1]};
            count += !is_flat(top, nx) && !is_flat(top + SIDE, nx) && !is_flat(bottom, nx) &&
                     !is_flat(bottom + SIDE, nx) && isfinite(squares[count].slope);
        }
    }
    return count;
}

// The median over a subsample: of the slopes if `steepest` is infinite, and otherwise of the mixed
// differences of the squares that are no steeper than `steepest`.
static double median_of(const Square *squares, int64_t count, double steepest) {
    double some[MOST_SORTED];
    const int64_t looked_at = min64(count, MOST_SORTED);
    int64_t found = 0;
    for (int64_t i = 0; i < looked_at; i++) {
        const Square *square = &squares[i * count / looked_at];
        some[found] = isinf(steepest) ? square->slope : square->mixed;
        found += square->slope <= steepest;
    }
    return quantile_of(some, found, 0.5);
}

// The median of integers moves in coarse steps, so it only sets the cut for a mean square.
static double robust_deviation(const Square *squares, int64_t count) {
    const double steepest = median_of(squares, count, INFINITY);
    const double cut = CUT * median_of(squares, count, steepest) / MEDIAN_OF_NORMAL;
    double sum = 0;
    double within = 0;
    for (const Square *square = squares; square < squares + count; square++) {
        const bool counts = square->slope <= steepest && square->mixed <= cut;
        sum += counts ? square->mixed * square->mixed : 0;
        within += counts;
    }
    return sqrt(sum / within) / DEVIATION_WITHIN_CUT;
}

bool noise_estimate(const double *values, const Shape *shape, double *noise, Error *error) {
    const int64_t pixels = shape->dims[1] * shape->dims[2];
    Square *squares = allocate(pixels, sizeof *squares, error);
    double *estimates = squares ? allocate(shape->dims[0], sizeof *estimates, error) : NULL;
    int64_t found = 0;
    for (int64_t slice = 0; estimates && slice < shape->dims[0]; slice++) {
        const int64_t count =
            gather(squares, values + slice * pixels, shape->dims[1], shape->dims[2]);
        if ((double)count > LEAST_SHARE * (double)pixels) {
            estimates[found++] = robust_deviation(squares, count);
        }
    }
    if (estimates) {
        *noise = quantile_of(estimates, found, 0.5);
    }
    free(estimates);
    free(squares);
    return estimates != NULL;
}
