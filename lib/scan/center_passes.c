// Settling the centres of a scan's rows, from the user's or from the survey's.

#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>

static bool check_angles(const Scan *scan, Error *error) {
    const Angles *angles = &scan->info.projections.angles;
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

static bool take_found_center(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    ScanInfo *info = state;
    for (int64_t row = 0; row < info->rows.given.count; row++) {
        info->centers[row] = info->found->center;
    }
    return true;
}

static bool take_given_centers(Scan *scan, Error *error) {
    ScanInfo *info = &scan->info;
    const ScanSpec *spec = &scan->spec;
    const Range slices = info->rows.slices;
    const double last = (double)(scan->raw.preparation.width - 1);
    info->center_source = spec->center.kind == CENTER_NOT_GIVEN ? FROM_DEFAULT : FROM_USER;
    info->centers = centers_settle(scan->plan, &spec->center, info->rows.of_volume, info->rows.all,
                                   last / 2, error);
    for (int64_t i = 0; info->centers && i < slices.count; i++) {
        const double center = info->centers[i] = info->centers[slices.start + i * slices.step];
        if (center >= -0.5 && center <= last + 0.5) {
            continue;
        }
        if (spec->is_checked && !spec->only_warns && spec->half_acquisition == GIVEN_AUTO) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "center",
                           "The centre %g is off the detector, whose columns run from 0 to %.0f. "
                           "Leave \"center\" out to have it found. If it is meant, set "
                           "\"half_acquisition\" to false.",
                           center, last);
        }
        PLAN_WARN(scan->plan, "The centre is off the detector, whose columns run from 0 to %.0f.",
                  last);
    }
    return info->centers != NULL;
}

// An uploaded array is not surveyed, so nothing is known of its sample.
static bool warn_if_near_edge(void *state, Pass *pass, Error *error) {
    (void)pass;
    const Scan *scan = state;
    const ScanInfo *info = &scan->info;
    const double last = (double)(scan->raw.preparation.width - 1);
    const double room = fmin(info->centers[0], last - info->centers[0]);
    bool is_full = false;
    if (room >= -0.5 && room < last / 4 &&
        !is_full_turn(scan->geometry.angles, scan->geometry.view_count, &is_full, error)) {
        return false;
    }
    if (is_full) {
        PLAN_WARN(
            scan->plan,
            "This is a full turn with the axis near the detector's edge. If the sample reaches "
            "past that edge, the slices are wrong without \"half_acquisition\". Set it to true, "
            "false or \"auto\".");
    }
    return true;
}

bool scan_plan_centers(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    ScanInfo *info = &scan->info;
    if (!check_angles(scan, error)) {
        return false;
    }
    if (spec->sweep.has_ends) {
        return true;
    }
    if (spec->center.kind == CENTER_AUTO) {
        info->center_source = FROM_SEARCH;
        info->centers = plan_allocate(scan->plan, info->rows.given.count, sizeof(double), error);
    }
    return (spec->center.kind == CENTER_AUTO
                ? info->centers && plan_add_step(scan->plan, take_found_center, info, error)
                : take_given_centers(scan, error)) &&
           (spec->half_acquisition != NOT_GIVEN || spec->keeps_to_rows || info->beam.has_rays ||
            plan_add_step(scan->plan, warn_if_near_edge, scan, error));
}
