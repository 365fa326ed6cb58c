#include "lib/band/strays.h"

#include <stdlib.h>
#include <string.h>

// These are in rows. A search from near the start is sure of no larger move, and of no larger root
// mean square of them.
#define NEAR_REACH 10
#define NEAR_SPREAD 3
#define SAME_PLACE 2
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

bool match_without_strays(Device *device, const Band *band, const double *start, Matching *matching,
                          const Monitor *monitor, bool *is_sure, Error *error) {
    const int64_t views = band->frames.views;
    const Monitor parts[] = {monitor_part(monitor, 0, 0.8), monitor_part(monitor, 0.8, 1)};
    memcpy(matching->shifts, start, 2 * (size_t)views * sizeof *start);
    Matching near;
    bool ok = matching_copy_as_start(&near, matching, views, error) &&
              band_match(device, band, matching, &parts[0], error);
    *is_sure = true;
    const Distance moved = distance_between(matching->shifts, start, views);
    if (ok && (moved.largest > NEAR_REACH || moved.spread > NEAR_SPREAD)) {
        ok = band_match(device, band, &near, &parts[1], error);
        // Views that have left the band fit anything.
        const bool is_better = matching->fine_misfit < CLEARLY_LESS * near.fine_misfit &&
                               3 * moved.largest < (double)band->frames.rows;
        if (!is_better &&
            distance_between(matching->shifts, near.shifts, views).largest > SAME_PLACE) {
            *is_sure = distance_between(near.shifts, start, views).spread < NEAR_SPREAD;
            matching_adopt(matching, &near, views);
        }
    }
    free(near.shifts);
    return ok;
}
