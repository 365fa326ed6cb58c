// From a survey's samples to the jitter, the tilt and the centre.

#include "lib/scan/survey/survey.h"

#include "lib/survey/axis.h"
#include "lib/survey/changing.h"
#include "lib/survey/jumps.h"
#include "lib/survey/opposites.h"

#include <math.h>

#define DEGREE (M_PI / 180)
#define LEAST_TILT 0.3   // pixels by which the frame's edge would move
#define LEAST_LEVER 8    // the rows that are spanned, times the columns by which the axis moves
#define LEAST_JITTER 0.2 // columns
// A centre has a confidence of one half if the centre of mass has this standard error, or if the
// farthest rival of the best match is this far away. Both are in columns.
#define DOUBTFUL_CENTROID 0.7
#define DOUBTFUL_SPREAD 1.5
#define SURE_CONFIDENCE 0.9
// A beam that is uneven, but still passes for air, moves the centre of mass by less than this share
// of the width.
#define MOST_BIAS 0.015

// The fit has an infinite error unless the whole sample is in each view.
static CentroidFit fit_centroids(const Survey *survey) {
    const Extent *extent = &survey->scan->info.found->extent;
    CentroidFit fit = {.standard_error = INFINITY};
    if (!extent->crosses[0] && !extent->crosses[1] && survey->edges.air_count > 0) {
        centroid_fit(&survey->overview, survey->angles, survey->air, survey->edges.bin_noise, &fit,
                     survey->jumps);
    }
    return fit;
}

double survey_centroid_misfit(const Survey *survey) {
    double sum = isfinite(fit_centroids(survey).standard_error) ? 0 : INFINITY;
    for (int64_t view = 0; view < survey->overview.views; view++) {
        sum += survey->jumps[view] * survey->jumps[view];
    }
    return sum;
}

// The part of the survey that has these of the scan's views.
static Survey survey_within(const Survey *all, Range views) {
    int64_t first = 0;
    int64_t end = 0;
    for (int64_t i = 0; i < all->overview.views; i++) {
        first += all->views[i] < views.start;
        end += all->views[i] < views.start + views.count;
    }
    Survey part = *all;
    part.overview = overview_within(&all->overview, first, end - first);
    part.angles += first;
    part.views += first;
    part.jumps += first;
    return part;
}

bool survey_keep_typical(Survey *survey, Error *error) {
    const ScanInfo *info = &survey->scan->info;
    const double *angles = info->projections.angles.radians;
    const int64_t period = survey->scan->spec.series.views;
    const int64_t all = info->views.count;
    if (period == 0) {
        return true;
    }
    // A sample that crosses one edge may be a half acquisition, which needs the full turn.
    const bool *crosses = info->found->extent.crosses;
    const int64_t turn = views_to_turn(angles, all, period, 2 * M_PI);
    const int64_t count =
        crosses[0] != crosses[1] ? turn : views_to_turn(angles, all, period, M_PI);
    const int64_t first = min64(info->found->first_typical, all - count);
    const Survey part = survey_within(survey, range_of(first, count));
    const int64_t turn_views = survey_within(survey, range_of(first, turn)).overview.views;
    bool is_full = false;
    if (part.overview.views < 2) {
        return true;
    }
    *survey = part;
    const bool ok = is_full_turn(survey->angles, turn_views, &is_full, error);
    survey->turn_views = is_full ? turn_views : 0;
    return ok;
}

// Sets the survey's jumps. `jitter` is their deviation in columns, or 0 if they are not to be
// corrected.
static bool measure_jitter(const Survey *survey, double *jitter, Error *error) {
    const CentroidFit fit = fit_centroids(survey);
    double bins = fit.standard_error > fit.jitter ? 0 : fit.jitter;
    if (!isfinite(fit.standard_error) &&
        !jumps_from_neighbours(&survey->overview, survey->angles, survey->jumps, &bins, error)) {
        return false;
    }
    *jitter = bins * (double)survey->bin > LEAST_JITTER ? bins * (double)survey->bin : 0;
    return true;
}

// The sample of a time series follows no one sinusoid, so each volume's stretch is measured by
// itself. A stage that jitters does so in most of them, and a sudden change shows in few.
static bool measure_series_jitter(const Survey *survey, double *jitter, Error *error) {
    const int64_t period = survey->scan->spec.series.views;
    const int64_t views = survey->scan->info.views.count;
    const int64_t stretches = views / period;
    int64_t jittering = 0;
    double sum = 0;
    for (int64_t index = 0; index < stretches; index++) {
        const Survey part = survey_within(survey, stretch_of(views, period, index));
        double own = 0;
        if (part.overview.views > 1 && !measure_jitter(&part, &own, error)) {
            return false;
        }
        for (int64_t view = 0; own == 0 && view < part.overview.views; view++) {
            part.jumps[view] = 0;
        }
        jittering += own > 0;
        sum += own;
    }
    *jitter = 2 * jittering > stretches ? sum / (double)jittering : 0;
    return true;
}

bool judge_jitter(const Survey *survey, Error *error) {
    const Scan *scan = survey->scan;
    const Overview *overview = &survey->overview;
    Findings *found = scan->info.found;
    double jitter = 0;
    const ScanSpec *spec = &scan->spec;
    if (!spec->is_checked || !spec->needs_axis || spec->shifts.is_given || spec->shifts.is_auto) {
        return true;
    }
    if (!(scan->spec.series.views ? measure_series_jitter : measure_jitter)(survey, &jitter,
                                                                            error)) {
        return false;
    }
    if (jitter == 0) {
        return true;
    }
    float spare[MOST_OVERVIEW_BINS];
    for (int64_t view = 0; view < overview->views; view++) {
        found->jumps[survey->views[view]] = survey->jumps[view] * (double)survey->bin;
        for (int64_t row = 0; row < overview->rows; row++) {
            line_shift(overview_line(overview, view, row), overview->width, survey->jumps[view],
                       spare);
        }
    }
    found->jitter = round(jitter * 100) / 100;
    PLAN_WARN(scan->plan,
              "The sample jumps by about %.2g columns from view to view, so the views were moved "
              "back. Set \"shifts\" to \"none\" to leave them as they are.",
              found->jitter);
    return true;
}

// Shifts each row of some views so that the axis is where it is in the detector's middle row.
static void straighten(const Survey *survey, float *lines, int64_t views, int64_t width,
                       int64_t bin, float *spare) {
    const ScanInfo *info = &survey->scan->info;
    const double slope = tan(info->found->tilt_deg * DEGREE) * info->row_pitch / (double)bin;
    for (int64_t i = 0; slope != 0 && i < views * survey->rows.count; i++) {
        const int64_t row = survey->rows.start + i % survey->rows.count * survey->rows.step;
        line_shift(lines + i * width, width,
                   slope * ((double)row - (double)(info->rows.all - 1) / 2), spare);
    }
}

// A steady change moves the centre of mass one way in half a turn, and the other way in the next.
static CentroidFit fit_despite_change(const Survey *survey) {
    CentroidFit fit = fit_centroids(survey);
    if (survey->turn_views > survey->overview.views) {
        Survey turn = *survey;
        turn.overview.views = survey->turn_views;
        const CentroidFit wider = fit_centroids(&turn);
        fit.center = wider.standard_error * (double)survey->bin < DOUBTFUL_SPREAD ? wider.center
                                                                                  : fit.center;
    }
    return fit;
}

// Jitter that is left in misleads the few views of a seam, and some scans have no opposite views.
static void ask_all_views(const Survey *survey, CenterEstimate *estimate) {
    const double bin = (double)survey->bin;
    const CentroidFit fit = fit_despite_change(survey);
    const double confidence = 1 / (1 + pow(fit.standard_error * bin / DOUBTFUL_CENTROID, 2));
    const bool jitters = fit.jitter * bin > LEAST_JITTER &&
                         fit.standard_error < fit.jitter / sqrt(2 * survey->seams.count);
    const double center = fit.center * bin + (bin - 1) / 2;
    // The seam of a lattice also matches half a period off.
    const bool contradicts =
        estimate->confidence < SURE_CONFIDENCE && confidence > SURE_CONFIDENCE &&
        fabs(center - estimate->center) > fmax(2, MOST_BIAS * bin * (double)survey->overview.width);
    if (jitters || contradicts ||
        (estimate->confidence < DOUBTFUL_CONFIDENCE && confidence > estimate->confidence)) {
        *estimate = (CenterEstimate){center, .confidence = confidence};
    }
}

// The seams may miss the few features of a narrow overlap.
static bool ask_opposites(const Survey *survey, const SeamProfiles *profiles,
                          CenterEstimate *estimate, Error *error) {
    const double bin = (double)survey->bin;
    OppositeFit fits[MOST_SURVEYED_ROWS + 1];
    if (estimate->confidence >= DOUBTFUL_CONFIDENCE || !survey->scan->spec.is_checked) {
        return true;
    }
    if (!opposites_fit(&survey->overview, survey->angles, fits, error)) {
        return false;
    }
    const OppositeFit fit = fits[profiles->rows];
    const double confidence = 1 / (1 + pow(hypot(fit.doubt, 0.1) * bin / DOUBTFUL_SPREAD, 2));
    const double center = fit.center * bin + (bin - 1) / 2;
    if (fit.doubt * bin <= 2 * DOUBTFUL_SPREAD &&
        fabs(center - estimate->center) < fmax(bin / 2, 1)) { // Each confirms the other.
        estimate->confidence = fmax(confidence, DOUBTFUL_CONFIDENCE);
        estimate->center = bin > 2 ? estimate->center : center;
    } else if (confidence > estimate->confidence) {
        *estimate = (CenterEstimate){center, .confidence = confidence};
    }
    return true;
}

// Without the sample's outline, the rows' centres may not show a tilt.
static bool ask_frames(const Survey *survey, const SeamProfiles *profiles, float *spare,
                       double *slope, Error *error) {
    const ScanInfo *info = &survey->scan->info;
    const FramePair *pair = &survey->pair;
    CenterEstimate estimate;
    if (!pair->values || !info->found->extent.crosses[0] || !info->found->extent.crosses[1] ||
        fabs(*slope) > MOST_MIRROR_TILT * info->row_pitch) {
        return true;
    }
    if (!center_estimate(profiles, &estimate, error)) {
        return false;
    }
    for (int64_t i = 0; i < 2; i++) {
        survey_correct_lines(survey, survey->views[survey->seams.views[i * survey->seams.side]],
                             pair->values + i * pair->rows * pair->width, pair->rows, pair->width,
                             1, spare);
    }
    const double tilt = mirror_tilt(pair, estimate.center);
    *slope = tilt != 0 ? tan(tilt) * info->row_pitch : *slope;
    return true;
}

bool judge_axis(Survey *survey, Error *error) {
    Scan *scan = survey->scan;
    Findings *found = scan->info.found;
    const int64_t width = scan->raw.preparation.width;
    const int64_t views = seams_view_count(&survey->seams);
    const SeamProfiles profiles = {&survey->seams, survey->profiles, survey->rows.count, width};
    float *spare = plan_allocate(scan->plan, width, sizeof *spare, error);
    for (int64_t i = 0; spare && i < views; i++) {
        survey_correct_lines(survey, survey->views[survey->seams.views[i]],
                             survey->profiles + i * profiles.rows * width, profiles.rows, width, 1,
                             spare);
    }
    double slope = 0;
    // Views that jump up and down mislead these rows, so then the tilt is found with the shifts.
    const bool finds_tilt = isnan(scan->spec.tilt_deg) && !scan->spec.shifts.is_auto;
    if (!spare || (finds_tilt && !axis_slope(&profiles, &survey->overview, survey->angles,
                                             survey->bin, &slope, error))) {
        return false;
    }
    slope /= (double)survey->rows.step;
    if (!ask_frames(survey, &profiles, spare, &slope, error)) {
        return false;
    }
    // Over a few rows, a small error in their centres would pass for a large tilt.
    const double span = fabs((double)(range_last(survey->rows) - survey->rows.start));
    if (fabs(slope) * span * span > LEAST_LEVER &&
        fabs(slope) * (double)max64(width, scan->info.rows.all) / 2 > LEAST_TILT) {
        found->tilt_deg = round(atan(slope / scan->info.row_pitch) / DEGREE * 1e4) / 1e4;
        PLAN_WARN(
            scan->plan, "The axis is tilted by %.3g degrees%s", found->tilt_deg,
            scan->spec.keeps_to_rows
                ? "."
                : ", so the frames were turned. Set \"tilt_deg\" to 0 to leave them as they are.");
    }
    straighten(survey, survey->profiles, views, width, 1, spare);
    straighten(survey, survey->overview.values, max64(survey->overview.views, survey->turn_views),
               survey->overview.width, survey->bin, spare);
    CenterEstimate estimate;
    if (scan->spec.center.kind != CENTER_AUTO) {
        return true;
    }
    if (!center_estimate(&profiles, &estimate, error) ||
        !ask_opposites(survey, &profiles, &estimate, error)) {
        return false;
    }
    if (scan->spec.is_checked || scan->spec.keeps_to_rows) {
        ask_all_views(survey, &estimate);
    }
    found->center = round(estimate.center * 100) / 100;
    found->confidence = round(estimate.confidence * 100) / 100;
    return true;
}
