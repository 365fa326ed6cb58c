// Refines the centre to a fraction of a column. Two views that are not quite opposite differ by the
// sample's rotation, which looks like a shift. Several views on each side separate the two effects.

#include "lib/center/center.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/center/model.h"

#include <math.h>
#include <stdlib.h>

// A narrower detector gets a lower degree, since too little detail would remain.
#define LEAST_DRIFTING_WIDTH 512
#define DRIFT_DEGREE 4 // of a drift in the beam, across the whole detector
#define MOST_SEARCHES 8
#define VALLEY_REACH 2 // half columns to each side of the minimum

// The costs within `margin` half columns of `start`. Each is computed once, when first needed.
typedef struct {
    CenterModel *model;
    int64_t start, margin;
    double *costs; // (half column, frequency), with one half column more at each end
} LineSearch;

// The costs of one centre by frequency, with their sum in place of frequency 0.
static const double *costs_at(const LineSearch *search, int64_t twice_center) {
    CenterModel *model = search->model;
    double *parts =
        search->costs + (twice_center - search->start + search->margin + 1) * model->frequencies;
    if (parts[0] == 0) {
        center_model_costs(model, twice_center, parts);
        for (int64_t k = 1; k < model->frequencies; k++) {
            parts[0] += parts[k];
        }
    }
    return parts;
}

typedef struct {
    double here, slope;
    double narrow_curvature; // the second difference over one half column
    double wide_curvature;   // and over two
} Differences;

static Differences differences_at(const CenterModel *model, const double *costs, int64_t k) {
    const double *at = costs + k;
    const int64_t step = model->frequencies;
    return (Differences){*at, at[-step] - at[step], at[-step] + at[step] - 2 * *at,
                         at[-2 * step] + at[2 * step] - 2 * *at};
}

// At each frequency, the part of one side that is in phase with the other gives the cost its
// curvature, and the part a quarter wave out of phase gives its slope. Chance gives equal amounts
// of both, however the noise is correlated. So the slopes that remain at the best centre tell how
// much curvature could be chance.
static double chance_curvature(const CenterModel *model, const double *costs,
                               double slope_per_curvature) {
    double variance = 0;
    for (int64_t k = 1; k < model->frequencies; k++) {
        const Differences part = differences_at(model, costs, k);
        const double gain = 2 * sin(2 * M_PI * (double)k / (double)model->fft.length);
        variance += pow(gain * (part.slope - slope_per_curvature * part.narrow_curvature), 2);
    }
    return sqrt(variance);
}

// Finds the exact minimum near the half column `least`, and how significant it is: noise and
// stripes make minima that are just as sharp. The error is infinite where there is no valley.
static Refinement measure_valley(const LineSearch *search, int64_t least) {
    const CenterModel *model = search->model;
    for (int64_t offset = -VALLEY_REACH; offset <= VALLEY_REACH; offset++) {
        costs_at(search, least + offset);
    }
    const double *costs = costs_at(search, least);
    Differences all = {0};
    for (int64_t k = 1; k < model->frequencies; k++) {
        const Differences part = differences_at(model, costs, k);
        all = (Differences){all.here + part.here, all.slope + part.slope,
                            all.narrow_curvature + part.narrow_curvature,
                            all.wide_curvature + part.wide_curvature};
    }
    // Whole and half columns sample the taper differently. Only the wide curvature is free of that.
    const double curvature = fmin(all.narrow_curvature, all.wide_curvature / 2);
    if (!(curvature > 0)) {
        return (Refinement){(double)least / 2, .standard_error = INFINITY};
    }
    const double misfit = fmax(all.here / model->expected, 1);
    // Padding makes neighbouring frequencies redundant.
    const double repeats = (double)model->fft.length / (double)model->window.reach;
    return (Refinement){
        all.slope / all.narrow_curvature / 4 + (double)least / 2,
        sqrt(misfit * repeats / curvature) / 2,
        all.wide_curvature /
            (sqrt(repeats) * chance_curvature(model, costs, all.slope / all.narrow_curvature))};
}

// Goes downhill in halving steps. The error is infinite if the search ends at the margin.
static Refinement descend(const LineSearch *search) {
    int64_t best = search->start;
    for (int64_t step = max64(power_of_two_above(search->margin / 4), VALLEY_REACH);;) {
        const bool has_room = llabs(best - search->start) + step <= search->margin;
        const double here = *costs_at(search, best);
        const double left = has_room ? *costs_at(search, best - step) : here;
        const double right = has_room ? *costs_at(search, best + step) : here;
        if (fmin(left, right) < here) {
            best += left < right ? -step : step;
        } else if (step > 1) {
            step /= 2;
        } else {
            return has_room ? measure_valley(search, best)
                            : (Refinement){(double)best / 2, .standard_error = INFINITY};
        }
    }
}

// In half columns, from the centre to the nearer edge.
static int64_t room_at(const SeamProfiles *profiles, int64_t twice_center) {
    return min64(twice_center, 2 * (profiles->width - 1) - twice_center);
}

// `degree` is the polynomial degree of a drift across the whole detector. A narrow overlap gets a
// lower degree, but at least 1.
static bool refine_near(const SeamProfiles *profiles, int64_t twice_center, int degree,
                        Refinement *refinement, Error *error) {
    const Seams *seams = profiles->seams;
    const int64_t room = room_at(profiles, twice_center);
    const double radius = (double)(2 * profiles->width - room) / 2;
    // Over the gap a point at the rim moves by radius * gap, and so may the first estimate.
    const int64_t margin = min64(4 + (int64_t)(radius * seams->gap), room / 4);
    *refinement = (Refinement){(double)twice_center / 2, .standard_error = INFINITY};
    if (room < 8) {
        return true;
    }
    const double share = (double)room / (double)max64(profiles->width, LEAST_DRIFTING_WIDTH);
    const int64_t length = power_of_two_above(room - margin + 2);
    CenterModel model = {profiles, .window = {room - margin, .length = length}};
    model.window.degree = degree > 0 ? (int)max64(lround(degree * share), 1) : 0;
    // Higher frequencies no longer correlate across the gap.
    model.frequencies = max64((int64_t)((double)length / fmax(2, 1.5 * radius * seams->gap)), 3);
    const LineSearch search = {
        &model, twice_center, margin,
        allocate((2 * margin + 3) * model.frequencies, sizeof(double), error)};
    const bool ok = search.costs && center_model_fit(&model, twice_center, radius, error);
    if (ok) {
        *refinement = descend(&search);
    }
    center_model_release(&model);
    free(search.costs);
    return ok;
}

// A search that ends at its margin restarts there. If none settles, the first centre is kept.
static bool refine_from(const SeamProfiles *profiles, int64_t twice_center, int degree,
                        Refinement *refinement, Error *error) {
    const Refinement unsettled = {(double)twice_center / 2, .standard_error = INFINITY};
    *refinement = unsettled;
    for (int i = 0; i < MOST_SEARCHES && !isfinite(refinement->standard_error); i++) {
        if (!refine_near(profiles, llround(2 * refinement->center), degree, refinement, error)) {
            return false;
        }
    }
    *refinement = isfinite(refinement->standard_error) ? *refinement : unsettled;
    return true;
}

// Removing the drift takes much of the signal in a narrow overlap, so the result without removal is
// preferred if the two results agree. For a sample without features, removal takes all the signal,
// and the sample's outline is the best guess. That outline could be the beam's, so it never adds to
// the significance.
bool center_refine(const SeamProfiles *profiles, int64_t twice_center, Refinement *refinement,
                   Error *error) {
    if (!refine_from(profiles, twice_center, DRIFT_DEGREE, refinement, error)) {
        return false;
    }
    const int64_t refined = llround(2 * refinement->center);
    const bool has_features = refinement->significance >= LEAST_SIGNIFICANCE;
    if (has_features && 2 * room_at(profiles, refined) > profiles->width) {
        return true;
    }
    Refinement plain;
    if (!(has_features ? refine_near(profiles, refined, 0, &plain, error)
                       : refine_from(profiles, twice_center, 0, &plain, error))) {
        return false;
    }
    if (!has_features ||
        (isfinite(plain.standard_error) && fabs(plain.center - refinement->center) < 0.5)) {
        *refinement = (Refinement){plain.center, plain.standard_error, refinement->significance};
    }
    return true;
}
