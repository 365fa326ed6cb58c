#include "lib/band/strays.h"

#include <math.h>

// These are in rows.
#define SAME_PLACE 2
// With a larger root mean square of the moves, thin rows may have slipped too.
#define NEAR_SPREAD 3
// Right moves left under half the misfit in simulations, and strays over 0.7 of it.
#define CLEARLY_LESS 0.7
#define COMPARED_VIEWS 16
#define REPEATED 0.15     // of the largest change over fewer rows
#define WIDEST_MOVES 0.75 // periods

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

// The mean square of the change over so many rows. The products are of different pixels, so noise
// adds nothing.
static double change_over(const FrameSample *frames, int64_t rows) {
    const int64_t step = rows * frames->width;
    const int64_t count = frames->rows * frames->width - step - 1;
    double sum = 0;
    for (int64_t i = 0; i < COMPARED_VIEWS; i++) {
        const float *at = sample_frame(frames, i * frames->views / COMPARED_VIEWS);
        for (const float *end = at + count; at < end; at++) {
            sum += ((double)at[step] - at[0]) * ((double)at[step + 1] - at[1]);
        }
    }
    return sum / (double)count;
}

bool rows_may_have_slipped(const FrameSample *frames, const double *start, const double *found) {
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < 2 * frames->views; i += 2) {
        least = fmin(least, found[i] - start[i]);
        most = fmax(most, found[i] - start[i]);
    }
    const double longest = fmin((most - least) / WIDEST_MOVES, (double)frames->rows / 2);
    double largest = 0;
    for (int64_t period = 1; (double)period <= longest; period++) {
        const double change = change_over(frames, period);
        if (period > 1 && change < REPEATED * largest) {
            return true;
        }
        largest = fmax(largest, change);
    }
    return false;
}
