#include "lib/recon/view_weights.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define SAME_DIRECTION 1e-5 // radians
#define NARROWEST_WEDGE (M_PI / 18)

typedef struct {
    double direction; // first, for compare_doubles
    int64_t view;
} Folded;

// The views first, first + 1, ... of the sorted list, which look the same way.
typedef struct {
    int64_t first, count;
    double direction, gap_after;
} Group;

static int64_t find_groups(const Folded *sorted, int64_t count, Group *groups) {
    int64_t last = -1;
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || sorted[i].direction - sorted[i - 1].direction > SAME_DIRECTION) {
            groups[++last].first = i;
        }
        Group *group = &groups[last];
        group->direction += (sorted[i].direction - group->direction) / (double)++group->count;
    }
    return last + 1;
}

static void measure_gaps(Group *groups, int64_t count, double *scratch) {
    bool may_have_wedge = false;
    for (int64_t g = 0; g < count; g++) {
        double next = g + 1 < count ? groups[g + 1].direction : groups[0].direction + M_PI;
        scratch[g] = groups[g].gap_after = next - groups[g].direction;
        may_have_wedge = may_have_wedge || scratch[g] > NARROWEST_WEDGE;
    }
    if (!may_have_wedge) {
        return;
    }
    qsort(scratch, (size_t)count, sizeof *scratch, compare_doubles);
    const double usual = (scratch[(count - 1) / 2] + scratch[count / 2]) / 2;
    const double widest = fmax(NARROWEST_WEDGE, 3 * usual);
    int64_t wedges = 0;
    double covered = 0;
    for (int64_t g = 0; g < count; g++) {
        wedges += groups[g].gap_after > widest;
        covered += groups[g].gap_after > widest ? usual : groups[g].gap_after;
    }
    // Many wedges with next to nothing between them are sparse views, each taken several times
    // with a jitter that passed for the usual step.
    const bool are_repeats = wedges >= 3 && covered < M_PI / 20;
    for (int64_t g = 0; g < count && !are_repeats; g++) {
        groups[g].gap_after = groups[g].gap_after > widest ? usual : groups[g].gap_after;
    }
}

double *view_weights(const double *angles, int64_t count, Error *error) {
    Folded *sorted = allocate(count, sizeof *sorted, error);
    Group *groups = allocate(count, sizeof *groups, error);
    double *weights = sorted && groups ? allocate(count, sizeof *weights, error) : NULL;
    if (weights) {
        bool is_sorted = true; // as usual; sorting would show in the time of a single slice
        for (int64_t i = 0; i < count; i++) {
            // The nudge folds 179.9999999 degrees next to 0.
            double direction = fmod(angles[i] + SAME_DIRECTION, M_PI);
            sorted[i] = (Folded){direction < 0 ? direction + M_PI : direction, i};
            is_sorted = is_sorted && (i == 0 || sorted[i - 1].direction <= sorted[i].direction);
        }
        if (!is_sorted) {
            qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
        }
        const int64_t group_count = find_groups(sorted, count, groups);
        measure_gaps(groups, group_count, weights);
        for (int64_t g = 0; g < group_count; g++) {
            const Group *group = &groups[g];
            double share = (groups[(g ? g : group_count) - 1].gap_after + group->gap_after) / 2;
            for (int64_t i = group->first; i < group->first + group->count; i++) {
                weights[sorted[i].view] = share / (double)group->count;
            }
        }
    }
    free(groups);
    free(sorted);
    return weights;
}
