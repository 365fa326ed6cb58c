// Which views a job takes, how bright each was, and how each is moved.

#include "lib/scan/passes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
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
        shifts[i] = (info->shifts ? info->shifts[i] : 0) +
                    (i % 2 ? info->found->jumps : info->found->lifts)[i / 2];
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
        !(scan->plan->findings || begin_findings(scan, all, error))) {
        return false;
    }
    info->found = scan->plan->findings;
    return (!info->found->turn.is_known || take_found_turn(scan, error)) &&
           ((info->found->jitter == 0 && !info->found->is_aligned) || add_found_jumps(scan, error));
}

// Before the flats are averaged, the whole has no places.
static bool narrow_flat_places(Scan *window, Range views, Error *error) {
    const Buffer *all = window->whole->raw.preparation.correction.flat_places;
    const int64_t size = sizeof(float);
    if (!all) {
        return true;
    }
    float *places = plan_allocate(window->plan, views.count, size, error);
    return places && buffer_read_at(all, views.start * size, places, views.count * size, error) &&
           (window->raw.preparation.correction.flat_places =
                buffer_from(window->plan->device, places, views.count * size, error));
}

bool scan_narrow_views(Scan *window, Range views, Error *error) {
    Plan *plan = window->plan;
    ScanInfo *info = &window->info;
    Projections *projections = &info->projections;
    Findings *found = plan_allocate(plan, 1, sizeof *found, error);
    if (!found) {
        return false;
    }
    *found = findings_within(info->found, views.start, views.count);
    info->found = found;
    info->views = range_narrow(info->views, views);
    projections->frames = source_narrow(&projections->frames, 0, views);
    projections->angles.count = views.count;
    if (!memchr(found->is_skipped, false, (size_t)views.count)) {
        return FAIL_AT(error, ERROR_NO_SIGNAL, "views",
                       "The views %" PRId64 " to %" PRId64
                       " make a volume, and all are dark, blocked "
                       "or skipped. Pick the others with \"views\", or set \"skip_views\" to [].",
                       info->views.start, range_last(info->views));
    }
    return pick(plan, &projections->angles.radians, views, 1, error) &&
           pick(plan, &info->fields.view_times, views, 1, error) &&
           pick(plan, &info->stated.gains, views, 1, error) &&
           pick(plan, &info->shifts, views, 2, error) && narrow_flat_places(window, views, error);
}

// Fails unless each index of a first axis of four has the same number of projections.
static bool count_stored_views(const Scan *scan, int64_t *count, Error *error) {
    const Projections *projections = &scan->info.projections;
    const int64_t frames = scan->spec.series.stored_views;
    const int64_t *stored = projections->stored;
    const int64_t all = scan->info.all_views;
    const int64_t volumes = projections->selected.count / frames;
    bool is_even = all % volumes == 0 && scan->info.views.count == all;
    *count = all / volumes;
    for (int64_t view = 0; is_even && stored && view < all; view++) {
        is_even = (stored[view] - projections->selected.start) / frames == view / *count;
    }
    return is_even ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "views_per_volume",
                   "The views are counted through all %" PRId64
                   " volumes of the input, and %s. Give "
                   "\"views_per_volume\", or pick whole volumes with \"select\".",
                   volumes,
                   scan->info.views.count == all ? "its image_key leaves them of unequal lengths"
                                                 : "\"views\" leaves only some");
}

// Half a turn for each volume is a safe default only for an upload of four axes.
static bool check_series_angles(const Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const AngleRange *range = &spec->angles.range;
    const Angles *angles = &scan->info.projections.angles;
    const bool is_range = spec->angles.kind == ANGLES_AS_RANGE;
    const bool lacks_angles = angles->source == FROM_DEFAULT || (is_range && isnan(range->stop));
    const double volumes = (double)(scan->info.all_views) /
                           (double)(spec->series.views * llabs(scan->info.views.step));
    if (!spec->series.stored_views) {
        return !lacks_angles ||
               FAIL_AT(
                   error, ERROR_AMBIGUOUS_SCAN, "angles",
                   "A time series needs the angles of all its views, and the input has none. If "
                   "each volume is half a turn, give \"angles\": {\"stop\": %.10g}. If it is a "
                   "full turn, give {\"stop\": %.10g}.",
                   180 * volumes, 360 * volumes);
    }
    if (is_range && range->count == 0 &&
        fabs(range->stop - range->start) > 2.01 * half_turn_in(angles->unit)) {
        return FAIL_AT(
            error, ERROR_AMBIGUOUS_SCAN, "angles",
            "\"angles\" spans more than a turn, and may be for one volume or for all. Add "
            "\"count\": %" PRId64 " for all, or %" PRId64 " for each.",
            scan->info.all_views, spec->series.stored_views);
    }
    return !lacks_angles || !spec->is_checked ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                   "The file has no angles. If each volume has the same half turn, give "
                   "\"angles\": {\"stop\": 180}. If the stage turned on by half a turn for each, "
                   "give {\"stop\": %.10g, \"count\": %" PRId64 "}.",
                   180 * volumes, scan->info.all_views);
}

bool scan_check_series(Scan *scan, Error *error) {
    SeriesSpec *series = &scan->spec.series;
    if (!is_time_series(series)) {
        return true;
    }
    if (scan->info.beam.setup.cone.rise_mm != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cone",
                       "A helix sees another part of the sample in each turn, so it makes no time "
                       "series. Reconstruct it as one volume, or set \"rise_mm\" to 0.");
    }
    if (series->views == 0 && !count_stored_views(scan, &series->views, error)) {
        return false;
    }
    series->step = series->step ? series->step : series->views;
    return series->views <= scan->info.views.count
               ? check_series_angles(scan, error)
               : FAIL_AT(error, ERROR_INVALID_VALUE, "views_per_volume",
                         "\"views_per_volume\" is %" PRId64 ", and there are only %" PRId64
                         " views.",
                         series->views, scan->info.views.count);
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

static bool plan_flat_weights(Scan *scan, Error *error) {
    const Findings *found = scan->info.found;
    return found->eigenflats.count == 0 ||
           (scan->raw.preparation.correction.flat_weights = buffer_from_doubles(
                scan->plan->device, found->flat_weights, MOST_EIGENFLATS * found->views, error));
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

static bool plan_ring_axis(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const CenterSpec *given = &scan->spec.center;
    RingAxis *axis = &scan->ring_axis;
    if (scan->spec.stripes.method != STRIPES_STRONG) {
        return true;
    }
    if (!info->projections.angles.radians) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "stripes",
                       "\"strong\" needs angles and an axis, which a matrix or \"vectors\" do not "
                       "have. Use \"all\".");
    }
    axis->device = scan->plan->device;
    axis->center = given->values ? &given->values[given->count / 2] : &info->found->center;
    axis->slope = tan(info->found->tilt_deg * M_PI / 180) * info->row_pitch *
                  (info->rows.is_reversed ? -1 : 1);
    scan->raw.preparation.stripes.axis = axis;
    return spokes_lay_out(&axis->spokes, info->projections.angles.radians, info->found->is_skipped,
                          info->views.count, error);
}

bool scan_apply_findings(Scan *scan, Error *error) {
    const ScanInfo *info = &scan->info;
    const Findings *found = info->found;
    const CenterSpec *given = &scan->spec.center;
    Preparation *preparation = &scan->raw.preparation;
    preparation->hardening = scan->spec.fits_hardening ? found->hardening : scan->spec.hardening;
    if (!plan_flat_weights(scan, error) || !plan_gains(scan, error) || !keep_angles(scan, error) ||
        !plan_ring_axis(scan, error)) {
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
