// Which views a job takes, how bright each was, and how each is moved.

#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Leaves `views` of a list that has `each` values for a view. The list may be NULL.
static bool pick(Plan *plan, const double **list, Range views, int64_t each, Error *error) {
    double *picked = *list ? plan_allocate(plan, views.count * each, sizeof *picked, error) : NULL;
    for (int64_t i = 0; picked && i < views.count; i++) {
        memcpy(picked + i * each, *list + (views.start + i * views.step) * each,
               (size_t)each * sizeof *picked);
    }
    const bool ok = picked || !*list;
    *list = picked;
    return ok;
}

static bool choose_shifts(Scan *scan, int64_t all, Error *error) {
    const ShiftSpec *given = &scan->spec.shifts;
    scan->info.shifts = given->is_given ? given->values : scan->info.stated.shifts;
    if (given->values && given->count != 2 * all) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "shifts",
                       "\"shifts\" has %" PRId64 " numbers, and %" PRId64
                       " views need a pair of (rows, columns) each.",
                       given->count, all);
    }
    for (int64_t i = 0; scan->info.shifts && i < 2 * all; i++) {
        if (!(fabs(scan->info.shifts[i]) <= LONGEST_SIDE)) {
            return FAIL_AT(error, ERROR_INVALID_VALUE, "shifts",
                           "View %" PRId64
                           " has a shift of %g pixels. Mend it, or set \"shifts\" to \"none\".",
                           i / 2, scan->info.shifts[i]);
        }
    }
    return true;
}

static bool begin_findings(Scan *scan, int64_t all, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const Range views = scan->info.views;
    Findings *found = scan->plan->findings = findings_new(views.count, error);
    if (!found) {
        return false;
    }
    found->center = NAN;
    found->direction = spec->beam.direction == -1 ? -1 : 1;
    found->laminography_deg = isnan(spec->beam.laminography_deg) ? 0 : spec->beam.laminography_deg;
    found->tilt_deg = isnan(spec->tilt_deg) ? 0 : spec->tilt_deg;
    found->is_half_acquisition =
        spec->half_acquisition == GIVEN_TRUE ||
        (spec->half_acquisition == GIVEN_AUTO && scan->info.stated.half_acquisition == GIVEN_TRUE);
    for (int64_t i = 0; i < spec->skip_count; i++) {
        const int64_t view = (int64_t)spec->skipped_views[i];
        const int64_t place = (view - views.start) / views.step;
        if (view >= all) {
            return FAIL_AT(error, ERROR_INVALID_VALUE, "skip_views",
                           "There is no view %" PRId64 ": the scan has %" PRId64
                           ", counted from 0.",
                           view, all);
        }
        if (place >= 0 && place < views.count && views.start + place * views.step == view) {
            found->is_skipped[place] = true;
        }
    }
    return memchr(found->is_skipped, false, (size_t)views.count) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "skip_views", "\"skip_views\" leaves no view.");
}

static bool take_found_turn(Scan *scan, Error *error) {
    Angles *angles = &scan->info.projections.angles;
    const Turn turn = scan->info.found->turn;
    double *radians = plan_allocate(scan->plan, angles->count, sizeof *radians, error);
    for (int64_t view = 0; radians && view < angles->count; view++) {
        radians[view] = turn_angle(turn, view, angles->count);
    }
    *angles = (Angles){FROM_SEARCH,
                       radians,
                       angles->count,
                       UNIT_DEGREES,
                       {0, turn.is_full ? 360 : 180, angles->count, .endpoint = turn.has_endpoint}};
    return radians != NULL;
}

static bool add_found_jumps(Scan *scan, Error *error) {
    ScanInfo *info = &scan->info;
    double *shifts = plan_allocate(scan->plan, 2 * info->views.count, sizeof *shifts, error);
    for (int64_t i = 0; shifts && i < 2 * info->views.count; i++) {
        shifts[i] = (info->shifts ? info->shifts[i] : 0) + (i % 2 ? info->found->jumps[i / 2] : 0);
    }
    return (info->shifts = shifts);
}

bool scan_choose_views(Scan *scan, Error *error) {
    Plan *plan = scan->plan;
    ScanInfo *info = &scan->info;
    Projections *projections = &info->projections;
    const int64_t all = source_shape(&projections->frames).dims[0];
    Selection chosen;
    info->all_views = all;
    if (!selection_parse(scan->spec.views ? scan->spec.views : "", &(Shape){1, {all}}, &chosen,
                         error)) {
        return BLAME(error, "views");
    }
    const Range views = info->views = chosen.box.ranges[0];
    if (views.count == 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "views",
                       "\"%.100s\" selects none of the scan's %" PRId64 " views.", scan->spec.views,
                       all);
    }
    projections->frames = source_narrow(&projections->frames, 0, views);
    projections->angles.count = projections->angles.radians ? views.count : 0;
    if (!frames_check_count(&projections->frames, views.count, error) ||
        !choose_shifts(scan, all, error) ||
        !pick(plan, &projections->angles.radians, views, 1, error) ||
        !pick(plan, &info->fields.view_times, views, 1, error) ||
        !pick(plan, &info->stated.gains, views, 1, error) ||
        !pick(plan, &info->shifts, views, 2, error) ||
        !(plan->findings || begin_findings(scan, all, error))) {
        return false;
    }
    info->found = plan->findings;
    return (!info->found->turn.is_known || take_found_turn(scan, error)) &&
           (info->found->jitter == 0 || add_found_jumps(scan, error));
}

static bool plan_gains(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const FluxMethod flux = scan->spec.flux;
    const double *stated = flux == FLUX_MONITOR || flux == FLUX_AUTO ? info->stated.gains : NULL;
    if (flux == FLUX_MONITOR && !stated) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "flux",
                       "The input states no exposure times or monitor that differ between its "
                       "frames. Set \"flux\" to \"air\" or \"none\".");
    }
    if (!stated && !info->found->corrects_flux) {
        return true;
    }
    double *gains = plan_allocate(scan->plan, info->views.count, sizeof *gains, error);
    for (int64_t view = 0; gains && view < info->views.count; view++) {
        gains[view] = (stated ? stated[view] : 1) * exp(-info->found->air[view]);
    }
    return gains && (scan->raw.preparation.correction.gains =
                         buffer_from_doubles(scan->plan->device, gains, info->views.count, error));
}

static bool keep_angles(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const double *all = info->projections.angles.radians;
    double *kept = plan_allocate(scan->plan, info->views.count, sizeof *kept, error);
    Geometry *geometry = &scan->geometry;
    for (int64_t view = 0; kept && view < info->views.count; view++) {
        kept[geometry->view_count] = all ? all[view] : 0;
        geometry->view_count += !info->found->is_skipped[view];
    }
    geometry->angles = all ? kept : NULL;
    return kept != NULL;
}

bool scan_apply_findings(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const Findings *found = info->found;
    const CenterSpec *given = &scan->spec.center;
    Preparation *preparation = &scan->raw.preparation;
    if (!plan_gains(scan, error) || !keep_angles(scan, error)) {
        return false;
    }
    const double tilt_deg = scan_turns_frames(scan) ? found->tilt_deg : 0;
    if (tilt_deg == 0 && !info->shifts && scan->geometry.view_count == info->views.count) {
        return true;
    }
    const double columns = (double)preparation->binning.columns;
    const double rows = (double)preparation->binning.rows * (info->rows.is_reversed ? -1 : 1);
    const double center = given->values          ? given->values[given->count / 2]
                          : isnan(found->center) ? (double)(preparation->width - 1) / 2
                                                 : found->center;
    preparation->alignment = (Alignment){.tilt = tilt_deg * M_PI / 180 * (rows < 0 ? -1 : 1),
                                         .row_pitch = info->row_pitch * fabs(rows) / columns,
                                         .center = (center - (columns - 1) / 2) / columns};
    return alignment_plan(&preparation->alignment, scan->plan->device, info->views.count,
                          preparation->width / preparation->binning.columns, found->is_skipped,
                          info->shifts, (double[]){1 / rows, 1 / columns}, error);
}
