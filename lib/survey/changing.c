#include "lib/survey/changing.h"

#include "lib/survey/bad_views.h"

#include <math.h>
#include <string.h>

#define LEAST_LEAP 0.2       // of the neighbour's sum, where an interruption begins and ends
#define MOST_EDGE_SHARE 0.07 // of a period, for an interruption that has only one neighbour
#define LEAST_JUMP (0.8 * M_PI)
#define FEWEST_VIEWS 8
#define CLEARLY 1.5 // One misfit is clearly worse than another if it is so many times as large.
#define STEADY 0.02 // Sums that differ by less than this share are steady enough.
#define LEAST_FULLNESS 0.25 // of the fullest stretch's sum

// 1 or -1 if the sum leaps up or down from the neighbour to the view, and otherwise 0.
static int leap(const Overview *overview, int64_t neighbour, int64_t view) {
    const double from = overview->masses[neighbour];
    const double rise = overview->masses[view] - from;
    return fabs(rise) <= LEAST_LEAP * fabs(from) ? 0 : rise > 0 ? 1 : -1;
}

// An obstacle may take a view or two to come and go, so the run is measured by its middle.
static bool interrupts(const Overview *overview, int64_t period, int64_t first, int64_t end) {
    const int64_t middle = (first + end) / 2;
    if (first == 0 || end == overview->views) {
        return (double)(end - first) <= fmax(MOST_EDGE_SHARE * (double)period, 1);
    }
    return leap(overview, first - 1, middle) * leap(overview, end, middle) > 0;
}

void skip_interruptions(const Overview *overview, int64_t period, const Edges *edges,
                        const double *air, bool *is_skipped, double *spare, bool *suspects) {
    const int64_t views = overview->views;
    memcpy(suspects, is_skipped, (size_t)views * sizeof *suspects);
    for (int64_t index = 0; index < views / period; index++) {
        const Range stretch = stretch_of(views, period, index);
        const Overview part = overview_within(overview, stretch.start, stretch.count);
        bool *own = suspects + stretch.start;
        if (!memchr(own, false, (size_t)stretch.count)) {
            continue;
        }
        if (edges) {
            skip_odd_views(&part, edges, air + stretch.start, own, spare);
        } else {
            skip_dark_views(&part, true, own, spare);
        }
    }
    if (!edges && memchr(suspects, false, (size_t)views)) { // An obstacle may outlast a stretch.
        skip_dark_views(overview, true, suspects, spare);
    }
    for (int64_t first = 0, end = 0; first < views; first = end + 1) {
        for (end = first; end < views && suspects[end] && !is_skipped[end];) {
            end++;
        }
        if (end > first && interrupts(overview, period, first, end)) {
            memset(is_skipped + first, true, (size_t)(end - first) * sizeof *is_skipped);
        }
    }
}

// Skipped views count as empty.
static double mass_of(const Overview *overview, Range views, const double *air,
                      const bool *is_skipped) {
    double sum = 0;
    for (int64_t view = views.start; view < views.start + views.count; view++) {
        sum += is_skipped[view] ? 0 : overview->masses[view] - air[view];
    }
    return sum / (double)views.count;
}

// How far the views' sums lie apart in the stretch and the next, as a share of the stretch's mean.
// The centre of half a turn is found at its ends, so a stretch that lacks one counts as very
// unsteady.
static double unsteadiness(const Overview *overview, Range stretch, const double *air,
                           const bool *is_skipped) {
    const Range both = range_clip(range_of(stretch.start, 2 * stretch.count), overview->views);
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t view = both.start; view < both.start + both.count; view++) {
        const double mass = is_skipped[view] ? NAN : overview->masses[view] - air[view];
        least = fmin(least, mass);
        most = fmax(most, mass);
    }
    return (most - least) / mass_of(overview, stretch, air, is_skipped) * 2 *
               (double)stretch.count / (double)both.count +
           (is_skipped[stretch.start] || is_skipped[range_last(stretch)]);
}

int64_t steadiest_stretch(const Overview *overview, int64_t period, const double *air,
                          const bool *is_skipped) {
    double fullest = 0;
    for (int64_t first = 0; first + period <= overview->views; first += period) {
        fullest = fmax(fullest, mass_of(overview, range_of(first, period), air, is_skipped));
    }
    int64_t best = 0;
    double least = INFINITY;
    for (int64_t first = 0; fullest > 0 && first + period <= overview->views; first += period) {
        const Range stretch = range_of(first, period);
        const double own = mass_of(overview, stretch, air, is_skipped) > LEAST_FULLNESS * fullest
                               ? unsteadiness(overview, stretch, air, is_skipped)
                               : INFINITY;
        if (CLEARLY * own + STEADY < least) {
            best = first;
            least = own;
        }
    }
    return best;
}

int64_t views_to_turn(const double *angles, int64_t count, int64_t period, double least) {
    double travel = 0;
    for (int64_t views = 1; views < count; views++) {
        const double step = fabs(remainder(angles[views] - angles[views - 1], 2 * M_PI));
        if (views >= period && travel + 1.01 * step >= least) {
            return views;
        }
        travel += step;
    }
    return count;
}

static double squares_between(const Overview *overview, int64_t a, int64_t b) {
    const float *first = overview_line(overview, a, 0);
    const float *second = overview_line(overview, b, 0);
    double sum = 0;
    for (int64_t i = 0; i < overview->rows * overview->width; i++) {
        sum += pow(first[i] - second[i], 2);
    }
    return sum;
}

// A half turn that is taken again begins and ends as the one before it did. One that follows on
// begins as that one ended, and ends as it began. A great change in the sample spoils both matches,
// and has no vote.
bool turns_on_at_jumps(const Overview *overview, const double *angles) {
    int64_t votes = 0;
    Range before = {0};
    for (int64_t first = 0, end = 1; end <= overview->views; end++) {
        if (end < overview->views &&
            fabs(remainder(angles[end] - angles[end - 1], 2 * M_PI)) < LEAST_JUMP) {
            continue;
        }
        if (before.count >= FEWEST_VIEWS && end - first == before.count) {
            const double as_repeated = squares_between(overview, before.start, first) +
                                       squares_between(overview, first - 1, end - 1);
            const double as_following = squares_between(overview, first - 1, first) +
                                        squares_between(overview, before.start, end - 1);
            votes +=
                (CLEARLY * as_following < as_repeated) - (CLEARLY * as_repeated < as_following);
        }
        before = range_of(first, end - first);
        first = end;
    }
    return votes > 0;
}
