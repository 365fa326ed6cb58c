#include "lib/survey/bad_views.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"

#include <math.h>

#define FEWEST_VIEWS 8
#define NO_BEAM 4.6       // A view that is darker by this much has a hundredth of the counts.
#define DIM_BEAM 2.3      // a tenth
#define OPAQUE 3.0        // the least line integral of an obstacle
#define OPAQUE_EXCESS 1.5 // and its least excess over the usual view's greatest
#define OPAQUE_SHARE 0.02 // of the bins
#define ODD_MASS 0.25     // of the usual view's sum

static double usual_of(const double *values, const bool *is_skipped, int64_t count, double share,
                       double *spare) {
    int64_t kept = 0;
    for (int64_t view = 0; view < count; view++) {
        spare[kept] = values[view];
        kept += !is_skipped[view];
    }
    return quantile_of(spare, kept, share);
}

void skip_dark_views(const Overview *overview, bool is_steady, bool *is_skipped, double *spare) {
    const int64_t views = overview->views;
    const int64_t bins = overview->rows * overview->width;
    const double *masses = overview->masses;
    double *values = spare + views;
    if (views < FEWEST_VIEWS) {
        return;
    }
    // An aborted scan may have more dark views than good ones.
    const double brightest = usual_of(masses, is_skipped, views, 0.05, spare);
    for (int64_t view = 0; view < views; view++) {
        is_skipped[view] = is_skipped[view] || masses[view] > fmax(brightest, 0) + NO_BEAM;
    }
    if (!is_steady) {
        return;
    }
    const double usual_mass = usual_of(masses, is_skipped, views, 0.5, spare);
    for (int64_t view = 0; view < views; view++) {
        const float *line = overview_line(overview, view, 0);
        float greatest = 0;
        for (int64_t i = 0; i < bins; i++) {
            greatest = line[i] > greatest ? line[i] : greatest;
        }
        values[view] = greatest;
    }
    const double opaque =
        fmax(OPAQUE, usual_of(values, is_skipped, views, 0.5, spare) + OPAQUE_EXCESS);
    for (int64_t view = 0; view < views; view++) {
        double count = 0;
        for (int64_t i = 0; values[view] > opaque && i < bins; i++) {
            count += overview_line(overview, view, 0)[i] > opaque;
        }
        // A plate that is seen edge on is opaque too, but its view has the usual sum.
        is_skipped[view] =
            is_skipped[view] || (count > OPAQUE_SHARE * (double)bins &&
                                 masses[view] > usual_mass + ODD_MASS * fabs(usual_mass));
    }
}

void skip_odd_views(const Overview *overview, const Edges *edges, const double *air,
                    bool *is_skipped, double *spare) {
    const int64_t views = overview->views;
    double *masses = spare + views;
    if (views < FEWEST_VIEWS) {
        return;
    }
    for (int64_t view = 0; view < views; view++) {
        masses[view] = overview->masses[view] - air[view];
    }
    const double usual_air = usual_of(air, is_skipped, views, 0.5, spare);
    const double usual = usual_of(masses, is_skipped, views, 0.5, spare);
    const double spread = usual_of(masses, is_skipped, views, 0.7, spare) -
                          usual_of(masses, is_skipped, views, 0.3, spare);
    // The sums are alike only if the whole sample is in each view, and the air is known.
    const bool is_contained = edges->air_count > overview->rows;
    const double allowed =
        fmax((is_contained ? ODD_MASS : 0.9) * usual, 8 * fmax(spread, edges->noise));
    // A sample that swings past the detector's edge fades over many views, and those without it
    // count.
    int64_t fading = 0;
    for (int64_t view = 0; view < views; view++) {
        fading += !is_skipped[view] && fabs(masses[view] - usual / 2) < usual / 4;
    }
    for (int64_t view = 0; view < views; view++) {
        const bool is_odd = (fading <= max64(2, views / 100) &&
                             masses[view] < usual - fmax(allowed, 0.75 * usual)) ||
                            (is_contained && masses[view] > usual + allowed);
        is_skipped[view] =
            is_skipped[view] || air[view] > usual_air + DIM_BEAM || (usual > 8 * spread && is_odd);
    }
}
