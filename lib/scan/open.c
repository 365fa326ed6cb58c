// Reading what a scan's file states, and checking the user's spec against it.

#include "lib/scan/passes.h"

#include "lib/facility/setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool start_preparation(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    const Shape shape = source_shape(&scan->info.projections.frames);
    scan->raw.preparation = (Preparation){shape.dims[0], shape.dims[2],
                                          .binning = {spec->binning, spec->binning, spec->zingers},
                                          .stripes = spec->stripes};
    return spec->binning <= shape.dims[2] ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "binning",
                   "A binning of %" PRId64 " is more than the detector's %" PRId64 " columns.",
                   spec->binning, shape.dims[2]);
}

static bool check_half_acquisition(const Scan *scan, Error *error) {
    const Angles *angles = &scan->info.projections.angles;
    bool is_full = false;
    // A file's survey may yet find that its views make a full turn.
    const bool is_open = scan->spec.is_checked && angles->source == FROM_DEFAULT &&
                         angles->radians && !scan->info.found->is_surveyed;
    return !scan->info.found->is_half_acquisition || is_open ||
           ((!angles->radians || is_full_turn(angles->radians, angles->count, &is_full, error)) &&
            (is_full || FAIL_AT(error, ERROR_INVALID_VALUE, "half_acquisition",
                                "A half acquisition needs views all the way round, and %s. Give "
                                "\"angles\", such as {\"stop\": 360}.",
                                !angles->radians                 ? "a matrix has no angles"
                                : angles->source == FROM_DEFAULT ? "the input has no angles"
                                                                 : "these angles leave a gap")));
}

// A gap between projections is a matter for their angles. Nothing explains one between rows.
// The reader cautions about both, but calls only projections uneven.
static bool check_rows_are_whole(const ScanSpec *spec, Error *error) {
    const ReaderInfo *info = spec->frames.file ? reader_info(spec->frames.file) : NULL;
    return !info || !info->caution[0] || info->unevenness[0] || spec->has_selection ||
           spec->only_warns ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "input",
                   "%s The files are sinograms, so the later slices would be at the wrong height. "
                   "Pick the rows on one side of the gap with \"select\", or give \"select\": "
                   "\":\" to stack them as they are.",
                   info->caution);
}

static bool settle_pixel_size(const ScanSpec *spec, const ScanSetup *setup, ScanInfo *info,
                              Error *error) {
    const Selection *selection = &info->projections.frames.selection;
    const double column_step = (double)llabs(selection->box.ranges[selection->axes[2]].step);
    info->row_pitch =
        selection->axes[1] == NEW_AXIS
            ? 1
            : (double)llabs(selection->box.ranges[selection->axes[1]].step) / column_step;
    info->row_pitch *= setup->pixel_aspect;
    info->row_pitch = spec->row_pitch > 0 ? spec->row_pitch : info->row_pitch;
    const Cone cone = info->beam.setup.cone;
    info->pixel_um = !isnan(spec->pixel_size_um) ? spec->pixel_size_um
                     : is_cone(cone)             ? cone_pixel_um(cone)
                                                 : setup->pixel_size_um * column_step;
    return !isnan(info->pixel_um) || !(spec->is_per_cm || spec->retrieves_phase) ||
           FAIL_AT(
               error, ERROR_INVALID_VALUE, "pixel_size_um",
               "%s needs the pixel size, and the input has none with a unit and a sane value. Give "
               "\"pixel_size_um\" as a number.",
               spec->retrieves_phase ? "\"paganin\"" : "\"auto\"");
}

static bool settle_phase(const ScanSpec *spec, const ScanSetup *setup, ScanInfo *info,
                         Error *error) {
    PhaseContrast *phase = &info->phase;
    *phase = spec->phase;
    phase->energy_kev = isnan(phase->energy_kev) ? setup->energy_kev : phase->energy_kev;
    phase->distance_mm = isnan(phase->distance_mm) ? setup->distance_mm : phase->distance_mm;
    const Cone cone = info->beam.setup.cone;
    if (is_cone(cone) && isnan(spec->phase.distance_mm)) {
        phase->distance_mm = cone.source_detector_mm - cone.source_axis_mm;
    }
    if (isnan(phase->energy_kev) || isnan(phase->distance_mm)) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "paganin",
            "\"paganin\" needs \"%s\", and the input has none with a unit and a sane value.",
            isnan(phase->energy_kev) ? "energy_kev" : "distance_mm");
    }
    const double length = scan_phase_length(info) / (double)spec->binning;
    return fmax(length, length / info->row_pitch) <= LONGEST_PAGANIN_LENGTH ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "paganin",
                   "This filter would blur over %.0f pixels, and the limit is %d. Check the units: "
                   "keV, millimetres, and a pixel of %g micrometres.",
                   length, LONGEST_PAGANIN_LENGTH, info->pixel_um);
}

// A few frames have no opposite views to search with.
static void drop_optional_center(Scan *scan) {
    const Angles *angles = &scan->info.projections.angles;
    double reach = 0;
    for (int64_t i = 1; angles->source != FROM_DEFAULT && i < angles->count; i++) {
        reach = fmax(reach, fabs(angles->radians[i] - angles->radians[0]));
    }
    ScanSpec *spec = &scan->spec;
    if (spec->center_is_optional && reach <= 0.95 * M_PI) {
        spec->center.kind = CENTER_NOT_GIVEN;
        spec->tilt_deg = 0;
        spec->needs_axis = false;
    }
}

// Settles the rows, the geometry and the raw frames for the scan's views.
static bool lay_out(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    ScanInfo *info = &scan->info;
    const Projections *projections = &info->projections;
    Preparation *preparation = &scan->raw.preparation;
    if (!scan_rows_choose(spec, info->beam.has_rays, source_shape(&projections->frames).dims[1],
                          &preparation->binning, &info->rows, error)) {
        return false;
    }
    scan->geometry = (Geometry){.width = preparation->width / spec->binning,
                                .beam = spec->has_matrix ? &SLICE_MATRIX : &PARALLEL_BEAM,
                                .nz = info->rows.given.count,
                                .height = info->rows.given.count};
    if (!scan_apply_findings(scan, error) || !scan_aim_beam(scan, error)) {
        return false;
    }
    scan_rows_widen(spec, spec->retrieves_phase ? scan_phase_length(info) / info->row_pitch : 0,
                    preparation, &info->rows);
    const Range needed = info->rows.needed;
    const double pivot =
        info->beam.has_rays ? info->beam.setup.center_row : (double)(info->rows.all - 1) / 2;
    preparation->alignment.center_row =
        (pivot - (double)needed.start) * (info->rows.is_reversed ? -1 : 1);
    preparation->correction.has_dark = info->fields.darks.field != NULL;
    scan->raw.frames = source_narrow(&projections->frames, 1, needed);
    scan->raw.starts = info->rows.starts;
    return true;
}

static bool read_scan(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    ScanInfo *info = &scan->info;
    const Projections *projections = &info->projections;
    if (!check_rows_are_whole(spec, error) ||
        !projections_open(scan->plan, spec, &info->projections, error) ||
        !field_frames_open(scan->plan, spec, projections, &info->fields, error)) {
        return false;
    }
    if (spec->angles_are_recalled) {
        info->projections.angles.source = FROM_FILE;
    }
    drop_optional_center(scan);
    const ScanSetup setup = scan_setup_read(&projections->file);
    if (!scan_read_beam(scan, &setup, error) || !settle_pixel_size(spec, &setup, info, error)) {
        return false;
    }
    // The file's translations do not count if the user gives shifts.
    const PixelPitch pitch = spec->shifts.is_given
                                 ? (PixelPitch){INFINITY, INFINITY}
                                 : (PixelPitch){info->pixel_um * info->row_pitch, info->pixel_um};
    if (!stated_read(scan->plan, projections, &info->fields, pitch, &info->stated, error) ||
        !scan_choose_views(scan, error) || !scan_check_series(scan, error) ||
        !start_preparation(scan, error) || !check_half_acquisition(scan, error) ||
        (spec->retrieves_phase && !settle_phase(spec, &setup, info, error))) {
        return false;
    }
    return lay_out(scan, error);
}

static void release(void *state) {
    Scan *scan = state;
    buffer_free(scan->raw.preparation.correction.flat_places);
    buffer_free(scan->raw.preparation.correction.gains);
    buffer_free(scan->raw.preparation.correction.flat_weights);
    buffer_free(scan->raw.preparation.alignment.views);
    stitch_release(&scan->stitch);
    free(scan->ring_axis.spokes.list);
}

// The polynomial is one of line integrals.
static bool check_hardening(const Scan *scan, Error *error) {
    return scan->spec.minus_log != GIVEN_FALSE || !scan->info.fields.flats.field ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "beam_hardening",
                   "\"beam_hardening\" corrects line integrals, so it needs \"minus_log\".");
}

static bool plan_findings(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    if (spec->flat_timing == FLATS_EIGEN && !scan->info.found->has_eigenflats) {
        return scan_plan_eigenflats(scan, error);
    }
    return scan_plan_survey(scan, error) && scan_plan_alignment(scan, error) &&
           scan_plan_hardening(scan, error);
}

Scan *scan_open(Plan *plan, const ScanSpec *spec, Error *error) {
    Scan *scan = plan_allocate_state(plan, sizeof *scan, release, error);
    if (!scan) {
        return NULL;
    }
    scan->plan = plan;
    scan->spec = *spec;
    return read_scan(scan, error) && scan_plan_logarithm(scan, error) &&
                   plan_findings(scan, error) &&
                   (!(spec->fits_hardening || spec->hardening.count > 0) ||
                    check_hardening(scan, error)) &&
                   (!scan->geometry.has_orbit ||
                    plan_add_step(plan, scan_check_coverage, scan, error)) &&
                   scan_plan_fields(scan, scan->info.rows.needed,
                                    range_of(0, scan->raw.preparation.width), &scan->raw, error)
               ? scan
               : NULL;
}

// A cone's window may need fewer rows than the whole does.
static bool share_fields(Scan *window, Error *error) {
    const Scan *whole = window->whole;
    Box rows;
    if (!whole->raw.fields.field) {
        return true;
    }
    if (!box_locate(&(Box){1, {whole->info.rows.needed}}, &(Box){1, {window->info.rows.needed}},
                    &rows)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "slices",
                       "One volume needs rows that the whole scan does not. Leave \"slices\" and "
                       "\"rows\" out.");
    }
    window->raw.fields = source_narrow(&whole->raw.fields, 1, rows.ranges[0]);
    return true;
}

Scan *scan_open_window(Plan *plan, Scan *whole, Range views, Error *error) {
    Scan *scan = plan_allocate_state(plan, sizeof *scan, release, error);
    if (!scan) {
        return NULL;
    }
    const Preparation *shared = &whole->raw.preparation;
    *scan = (Scan){plan, whole, whole->spec, whole->info,
                   .raw.preparation = {views.count,
                                       shared->width,
                                       {.has_dark = shared->correction.has_dark,
                                        .normalize_by_air = shared->correction.normalize_by_air,
                                        .minus_log = shared->correction.minus_log},
                                       shared->binning,
                                       .stripes = shared->stripes}};
    scan->info.faults = (CorrectionFaults){0};
    return scan_narrow_views(scan, views, error) && lay_out(scan, error) &&
                   share_fields(scan, error)
               ? scan
               : NULL;
}
