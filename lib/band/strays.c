#include "lib/band/strays.h"

// These are in rows.
#define SAME_PLACE 2
#define NEAR_SPREAD                                                                                \
    3 // With a larger root mean square of the moves, thin rows may have slipped too.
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

void avoid_strays(const FrameSample *frames, const double *start, const Matching *near,
                  Matching *found) {
    const int64_t views = frames->views;
    // Views that have left the band fit anything.
    const bool is_better =
        found->fine_misfit < CLEARLY_LESS * near->fine_misfit &&
        3 * distance_between(found->shifts, start, views).largest < (double)frames->rows;
    if (!is_better && distance_between(found->shifts, near->shifts, views).largest > SAME_PLACE) {
        found->has_strayed = distance_between(near->shifts, start, views).spread > NEAR_SPREAD;
        matching_adopt(found, near, views);
    }
}
