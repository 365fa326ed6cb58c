// The estimate uses the mixed difference (a - b - c + d) / 2 over the corners of small squares.
// That difference cancels constants and even slopes, and keeps the noise's standard deviation. Its
// noise is independent of the noise in the square's slope, so the steep squares, which hold the
// edges, can be left out without bias. A robust spread of the remaining differences is the noise.
// The result is the median over slices, so one unusual slice does not decide it.
//
// Squares of several sizes stand in for the noise's spectrum. White noise gives the same spread at
// each size. Correlated noise gives less in small squares, and levels off. Texture goes on rising.

#include "lib/measure/noise.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_SHARE 0.01 // of the squares that must show noise
#define MOST_SORTED 4096
#define MEDIAN_OF_NORMAL 0.6745 // of the magnitude
#define CUT 2.0                 // in deviations
#define DEVIATION_WITHIN_CUT 0.8796
#define MEDIAN_SLOPE 2.773 // of white noise with a deviation of 1
#define LARGE_SIDE 4
#define COARSE_SIDE 8
// The ratios of two sizes' spreads for noise alone: sides 2 and 1 after the ramp filter, which
// needs no more smoothing than white noise, and sides 4 and 2 after the smoothest filter.
#define RAMP_WIDTH 1.43
#define SMOOTHEST_GROWTH 1.63
// The ratios of sides 4 and 2, and of 8 and 4, that noise without blotches stays under.
#define PLAIN_GROWTH 1.075
#define PLAIN_COARSE_GROWTH 1.13
// Powers of the trait NOISE_DEPTH.
#define GROWTH_BY_DEPTH (-0.56)
#define SMOOTHNESS_BY_DEPTH 2.5

static const double LARGEST_TRAITS[NOISE_TRAITS] = {2.4, 2, 1.43, 1.14, 1.22, 1.23, 1.1};
// From the spread at a side of 2 to the noise's deviation.
static const NoiseRule DEVIATION = {1, {0.61, 0.65, -2.5, 0}};

// Masked and clipped areas have no noise, and must not lower the estimate.
static bool is_flat(const double *at, int64_t nx) {
    return (at[-1] == at[0] && at[0] == at[1]) || (at[-nx] == at[0] && at[0] == at[nx]);
}

typedef struct {
    double mixed; // the mixed difference's magnitude
    double slope; // squared, in any unit
} Square;

// The corners are `side` columns and `down` elements apart, and the first is in this slice.
static int64_t gather(Square *squares, const double *values, int64_t ny, int64_t nx, int64_t side,
                      int64_t down) {
    int64_t count = 0;
    for (int64_t y = 1; y + 1 < ny; y++) {
        for (int64_t x = 1; x + side + 1 < nx; x++) {
            const double *top = values + y * nx + x;
            const double *bottom = top + down;
            const double diagonals[] = {top[0] - bottom[side], top[side] - bottom[0]};
            squares[count] = (Square){fabs(top[0] - top[side] - bottom[0] + bottom[side]) / 2,
                                      diagonals[0] * diagonals[0] + diagonals[1] * diagonals[1]};
            count += !is_flat(top, nx) && !is_flat(top + side, nx) && !is_flat(bottom, nx) &&
                     !is_flat(bottom + side, nx) && isfinite(squares[count].slope);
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
static double robust_deviation(const Square *squares, int64_t count, double steepest) {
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

typedef struct {
    double spread, slope; // Both are the deviation of white noise, or 0 if no noise shows.
} Measure;

// The squares lie in a slice if `slices` is 0, and otherwise span so many slices and `side`
// columns.
static bool measure(const double *values, const Shape *shape, int64_t side, int64_t slices,
                    Measure *result, Error *error) {
    const int64_t nx = shape->dims[2];
    const int64_t pixels = shape->dims[1] * nx;
    const int64_t all = shape->dims[0];
    Square *squares = allocate(pixels, sizeof *squares, error);
    double *spreads = squares ? allocate(2 * all, sizeof *spreads, error) : NULL;
    int64_t found = 0;
    for (int64_t slice = 0; spreads && slice + slices < all; slice++) {
        const int64_t count =
            gather(squares, values + slice * pixels, shape->dims[1] - (slices ? 0 : side), nx, side,
                   slices ? slices * pixels : side * nx);
        if ((double)count > LEAST_SHARE * (double)pixels) {
            const double slope = median_of(squares, count, INFINITY);
            spreads[all + found] = sqrt(slope / MEDIAN_SLOPE);
            spreads[found++] = robust_deviation(squares, count, slope);
        }
    }
    if (spreads) {
        *result =
            (Measure){quantile_of(spreads, found, 0.5), quantile_of(spreads + all, found, 0.5)};
    }
    free(spreads);
    free(squares);
    return spreads != NULL;
}

static double trait_of(NoiseTrait trait, double above, double below) {
    return below > 0 ? fmin(fmax(above / below, 1), LARGEST_TRAITS[trait]) : 1;
}

bool noise_between_slices(const double *values, const Shape *shape, Noise *noise, Error *error) {
    Measure near;
    Measure far;
    Measure within;
    Measure across;
    if (!measure(values, shape, 2, 1, &near, error) || !measure(values, shape, 2, 2, &far, error) ||
        !measure(values, shape, LARGE_SIDE, 0, &within, error) ||
        !measure(values, shape, LARGE_SIDE, 1, &across, error)) {
        return false;
    }
    const double depth = noise->traits[NOISE_DEPTH] =
        trait_of(NOISE_DEPTH, far.spread, near.spread);
    noise->traits[NOISE_SMOOTH_DEPTH] = trait_of(NOISE_SMOOTH_DEPTH, within.spread,
                                                 across.spread * pow(depth, SMOOTHNESS_BY_DEPTH));
    return true;
}

bool noise_estimate(const double *values, const Shape *shape, Noise *noise, Error *error) {
    Measure at[LARGE_SIDE + 1];
    for (int side = 1; side <= LARGE_SIDE; side++) {
        if (!measure(values, shape, side, 0, &at[side], error)) {
            return false;
        }
    }
    Measure coarse;
    if (!measure(values, shape, COARSE_SIDE, 0, &coarse, error)) {
        return false;
    }
    const double depth = fmax(noise->traits[NOISE_DEPTH], 1);
    const double growth = SMOOTHEST_GROWTH * pow(depth, GROWTH_BY_DEPTH);
    *noise = (Noise){
        at[2].spread,
        {trait_of(NOISE_WIDTH, at[2].spread, RAMP_WIDTH * at[1].spread), depth,
         trait_of(NOISE_TEXTURE, at[4].spread, growth * at[2].spread),
         trait_of(NOISE_SLOPE, at[2].slope, at[3].spread),
         fmax(noise->traits[NOISE_SMOOTH_DEPTH], 1),
         trait_of(NOISE_REACH, at[4].spread, PLAIN_GROWTH * at[2].spread),
         trait_of(NOISE_COARSE_TEXTURE, coarse.spread, PLAIN_COARSE_GROWTH * at[4].spread)}};
    noise->deviation = noise_apply(noise, &DEVIATION);
    return true;
}

double noise_apply(const Noise *noise, const NoiseRule *rule) {
    double value = noise->deviation * rule->factor;
    for (int i = 0; i < NOISE_TRAITS; i++) {
        value *= pow(noise->traits[i], rule->powers[i]);
    }
    return value;
}
