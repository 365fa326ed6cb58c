#include "lib/band/strays.h"

#include <math.h>

// These are in rows.
#define SAME_PLACE 2
// With a larger root mean square of the moves, thin rows may have slipped too.
#define NEAR_SPREAD 3
// Right moves left under half the misfit in simulations, and strays over 0.7 of it.
#define CLEARLY_LESS 0.7

typedef struct {
    double largest, spread;
} Distance;

// Between the rows' shifts of two lists.
static Distance distance_between(const double *first, const double *second, int64_t views) {
    double largest = 0;
    double squares = 0;
    for (int64_t i = 0; i < 2 * views; i += 2) {
        largest = fmax(largest, fabs(first[i] - second[i]));
        squares += pow(first[i] - second[i], 2);
    }
    return (Distance){largest, sqrt(squares / (double)views)};
}

RowTrust rows_to_trust(const FrameSample *frames, const double *start, const double *thick,
                       const double *thin, double misfit_ratio) {
    const int64_t views = frames->views;
    // Views that have left the band fit anything.
    const bool is_better = misfit_ratio < CLEARLY_LESS &&
                           3 * distance_between(thick, start, views).largest < (double)frames->rows;
    if (is_better || distance_between(thick, thin, views).largest <= SAME_PLACE) {
        return TRUST_THICK_ROWS;
    }
    return distance_between(thin, start, views).spread > NEAR_SPREAD ? TRUST_NEITHER
                                                                     : TRUST_THIN_ROWS;
}
