// The passes that settle a scan's centres.

#include "lib/center/center.h"
#include "lib/center/telling_rows.h"
#include "lib/scan/part.h"
#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_ROWS 8

// Some views and rows on their way to the host.
typedef struct {
    const Sinograms *from;
    Range views, *rows;
    ScanPart part;
    float *values;
    int64_t views_before; // Other samples put so many views into `values` first.
    int64_t wanted_rows;  // These two are for choosing the rows.
    bool neighbours;
} Sample;

static bool settle_sample(void *state, Pass *pass, Error *error) {
    (void)error;
    Sample *sample = state;
    sample->part = scan_sample_part(sample->from, sample->views, *sample->rows);
    scan_part_stream(&sample->part, pass);
    pass->host = sample->values +
                 sample->views_before * sample->rows->count * sample->part.preparation.width;
    return true;
}

static bool choose_rows(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    const Sample *view = state;
    *view->rows = telling_rows(view->values, view->rows->count, view->part.preparation.width,
                               view->wanted_rows, view->neighbours);
    return true;
}

static bool add_sample(Plan *plan, const Sample *sample, PassStep conclude, Error *error) {
    Sample *state = sample->values ? plan_allocate(plan, 1, sizeof *state, error) : NULL;
    if (state) {
        *state = *sample;
    }
    return state && plan_add(plan, &(Pass){state, settle_sample, .conclude = conclude}, error);
}

bool scan_plan_telling_rows(Scan *scan, int64_t count, bool neighbours, Range *rows, Error *error) {
    const Sinograms *from = scan_sinograms(scan);
    *rows = range_of(0, from->starts.count);
    return count >= rows->count ||
           add_sample(
               scan->plan,
               &(Sample){from, range_of(from->preparation.view_count / 2, 1), rows,
                         .values = plan_allocate(scan->plan, rows->count * from->preparation.width,
                                                 sizeof(float), error),
                         .wanted_rows = count, .neighbours = neighbours},
               choose_rows, error);
}

static bool check_angles(const Scan *scan, Error *error) {
    const Angles *angles = &scan->info.projections.angles;
    angles_warn_if_assumed(scan->plan, angles, &scan->raw.frames);
    for (int64_t i = 1; i < angles->count; i++) {
        if (angles->radians[i] != angles->radians[0]) {
            return true;
        }
    }
    return angles->count == 1 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "angles",
                   "All %" PRId64 " views have the same angle. Give the true ones as \"angles\".",
                   angles->count);
}

typedef struct {
    Scan *scan;
    Seams seams;
    Range rows;
    float *profiles;
} Search;

static bool estimate_center(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Search *search = state;
    ScanInfo *info = &search->scan->info;
    CenterEstimate estimate;
    if (!center_estimate(&(SeamProfiles){&search->seams, search->profiles, search->rows.count,
                                         search->scan->raw.preparation.width},
                         &estimate, error)) {
        return false;
    }
    for (int64_t row = 0; row < info->rows.given.count; row++) {
        info->centers[row] = round(estimate.center * 100) / 100;
    }
    info->confidence = round(estimate.confidence * 100) / 100;
    if (info->confidence < DOUBTFUL_CONFIDENCE) {
        PLAN_WARN(
            search->scan->plan,
            "The centre %.2f is doubtful (confidence %.2f): opposite views match poorly or "
            "vaguely, or the scan has none. Check the angles and a slice, or give \"center\".",
            info->centers[0], info->confidence);
    }
    return true;
}

// The longest run of neighbouring views at the start of a list.
static Range leading_run(const int64_t *views, int64_t count) {
    Range run = range_of(views[0], 1);
    if (count > 1 && llabs(views[1] - views[0]) == 1) {
        run.step = views[1] - views[0];
        while (run.count < count && views[run.count] == run.start + run.count * run.step) {
            run.count++;
        }
    }
    return run;
}

// This is a pass, so that a fault of the flats, which is the better explanation, shows first.
static bool refuse_one_view(void *state, Pass *pass, Error *error) {
    (void)state, (void)pass;
    return seams_choose(&(double){0}, 1, &(Seams){0}, error);
}

bool scan_plan_center_search(Scan *scan, Error *error) {
    Plan *plan = scan->plan;
    ScanInfo *info = &scan->info;
    const Angles *angles = &info->projections.angles;
    Search *search = plan_allocate(plan, 1, sizeof *search, error);
    if (search && angles->count < 2) {
        return (info->centers =
                    plan_allocate(plan, info->rows.given.count, sizeof(double), error)) &&
               plan_add_step(plan, refuse_one_view, NULL, error);
    }
    if (!search || !check_angles(scan, error) ||
        !seams_choose(angles->radians, angles->count, &search->seams, error) ||
        !(info->centers = plan_allocate(plan, info->rows.given.count, sizeof(double), error)) ||
        !scan_plan_telling_rows(scan, MOST_ROWS, false, &search->rows, error)) {
        return false;
    }
    const int64_t count = seams_view_count(&search->seams);
    info->center_source = FROM_SEARCH;
    search->scan = scan;
    search->profiles =
        plan_allocate(plan, count * MOST_ROWS * scan->raw.preparation.width, sizeof(float), error);
    Sample sample = {&scan->raw, .rows = &search->rows, .values = search->profiles};
    for (; sample.views_before < count; sample.views_before += sample.views.count) {
        sample.views =
            leading_run(search->seams.views + sample.views_before, count - sample.views_before);
        if (!add_sample(plan, &sample, NULL, error)) {
            return false;
        }
    }
    return plan_add_step(plan, estimate_center, search, error);
}

static bool judge_centers(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Scan *scan = state;
    const ScanInfo *info = &scan->info;
    const double last_column = (double)(scan->raw.preparation.width - 1);
    double least_room = INFINITY;
    for (int64_t row = 0; row < info->rows.given.count; row++) {
        least_room = fmin(least_room, fmin(info->centers[row], last_column - info->centers[row]));
    }
    bool is_full = false;
    if (least_room < last_column / 4 && scan->spec.half_acquisition == NOT_GIVEN &&
        !is_full_turn(info->projections.angles.radians, info->projections.angles.count, &is_full,
                      error)) {
        return false;
    }
    if (least_room < -0.5) {
        PLAN_WARN(scan->plan, "The centre is off the detector, whose columns run from 0 to %.0f.",
                  last_column);
    } else if (is_full) {
        PLAN_WARN(
            scan->plan,
            "This is a full turn with the axis near the detector's edge. If the sample reaches "
            "past that edge, the slices are wrong without \"half_acquisition\". Set it to true "
            "or false.");
    }
    return true;
}

static bool take_given_centers(Scan *scan, Error *error) {
    ScanInfo *info = &scan->info;
    const Range slices = info->rows.slices;
    info->center_source = scan->spec.center.kind == CENTER_NOT_GIVEN ? FROM_DEFAULT : FROM_USER;
    info->centers =
        centers_settle(scan->plan, &scan->spec.center, info->rows.of_volume, info->rows.all,
                       (double)(scan->raw.preparation.width - 1) / 2, error);
    for (int64_t i = 0; info->centers && i < slices.count; i++) {
        info->centers[i] = info->centers[slices.start + i * slices.step];
    }
    return info->centers != NULL;
}

bool scan_plan_centers(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    if (spec->sweep.has_ends) {
        return check_angles(scan, error);
    }
    const bool searches = spec->center.kind == CENTER_AUTO ||
                          (spec->center.kind == CENTER_NOT_GIVEN &&
                           (spec->frames.file || spec->half_acquisition == GIVEN_TRUE));
    return (searches ? scan_plan_center_search(scan, error)
                     : check_angles(scan, error) && take_given_centers(scan, error)) &&
           plan_add_step(scan->plan, judge_centers, scan, error);
}
