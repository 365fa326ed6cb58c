#include "lib/center/center.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define MOST_SEAMS 8

static double turn_between(double from, double to) {
    return remainder(to - from, 2 * M_PI);
}

// How far the nearest of the sorted angles is from `angle`, round the circle.
static double distance_to_nearest(const double *sorted, int64_t count, double angle) {
    angle = remainder(angle, 2 * M_PI);
    int64_t low = 0;
    for (int64_t high = count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (sorted[middle] < angle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return fmin(fabs(turn_between(angle, sorted[low < count ? low : 0])),
                fabs(turn_between(angle, sorted[(low ? low : count) - 1])));
}

// Fills `directions` with the angles that have the closest opposite views. Returns their count.
static int64_t best_opposed(const double *sorted, int64_t count, double *directions) {
    double least = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        directions[i] = distance_to_nearest(sorted, count, sorted[i] + M_PI);
        least = fmin(least, directions[i]);
    }
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (directions[i] <= least + 0.5 * M_PI / (double)count) {
            directions[found++] = sorted[i];
        }
    }
    return found;
}

// Fills `slot` with the view nearest to `direction` that is not already in the slots from `first`.
static void take_nearest(const double *angles, int64_t count, double direction, Seams *seams,
                         int first, int slot) {
    seams->offsets[slot] = INFINITY;
    for (int64_t view = 0; view < count; view++) {
        double offset = turn_between(direction, angles[view]);
        bool better = fabs(offset) < fabs(seams->offsets[slot]);
        for (int earlier = first; better && earlier < slot; earlier++) {
            better = seams->views[earlier] != view;
        }
        if (better) {
            seams->views[slot] = view;
            seams->offsets[slot] = offset;
        }
    }
}

bool seams_choose(const double *angles, int64_t view_count, Seams *seams, Error *error) {
    if (view_count < 2) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "center",
                       "The centre cannot be found from one view. Give \"center\" as a number.");
    }
    double *sorted = allocate(2 * view_count, sizeof *sorted, error);
    if (!sorted) {
        return false;
    }
    for (int64_t i = 0; i < view_count; i++) {
        sorted[i] = remainder(angles[i], 2 * M_PI);
    }
    qsort(sorted, (size_t)view_count, sizeof *sorted, compare_doubles);
    double *directions = sorted + view_count;
    // Each seam is found from both of its sides, and in sorted order those are half the list apart.
    const int64_t found = max64(best_opposed(sorted, view_count, directions) / 2, 1);
    *seams = (Seams){.count = (int)min64(found, MOST_SEAMS)};
    seams->side = (int)min64(min64(6, MOST_SEAM_VIEWS / 2 / seams->count), view_count / 2);
    for (int seam = 0; seam < seams->count; seam++) {
        const double direction = directions[seam * found / seams->count];
        const int first = 2 * seam * seams->side;
        for (int k = 0; k < 2 * seams->side; k++) {
            take_nearest(angles, view_count, direction + (k < seams->side ? 0 : M_PI), seams, first,
                         first + k);
        }
        seams->gap = fmax(seams->gap, fabs(seams->offsets[first + seams->side]));
    }
    free(sorted);
    return true;
}
