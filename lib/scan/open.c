// Reading what a scan's file states, and checking the user's spec against it.

#include "lib/scan/passes.h"

#include "lib/scan/field_passes.h"
#include "lib/scan/setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_TRANSMISSION 2 // Air that is brighter than this is in counts.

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
    return scan->spec.half_acquisition != GIVEN_TRUE ||
           ((!angles->radians || is_full_turn(angles->radians, angles->count, &is_full, error)) &&
            (is_full || FAIL_AT(error, ERROR_INVALID_VALUE, "half_acquisition",
                                "A half acquisition needs views all the way round, and %s. Give "
                                "\"angles\", such as {\"stop\": 360}.",
                                !angles->radians                 ? "a matrix has no angles"
                                : angles->source == FROM_DEFAULT ? "the input has no angles"
                                                                 : "these angles leave a gap")));
}

static bool settle_pixel_size(const ScanSpec *spec, const ScanSetup *setup, ScanInfo *info,
                              Error *error) {
    const Selection *selection = &info->projections.frames.selection;
    const double column_step = (double)llabs(selection->box.ranges[selection->axes[2]].step);
    info->row_pitch =
        selection->axes[1] == NEW_AXIS
            ? 1
            : (double)llabs(selection->box.ranges[selection->axes[1]].step) / column_step;
    info->pixel_um =
        isnan(spec->pixel_size_um) ? setup->pixel_size_um * column_step : spec->pixel_size_um;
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
    if (isnan(phase->energy_kev) || isnan(phase->distance_mm)) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "paganin",
            "\"paganin\" needs \"%s\", and the input has none with a unit and a sane value.",
            isnan(phase->energy_kev) ? "energy_kev" : "distance_mm");
    }
    const double length = paganin_length(*phase) / info->pixel_um / (double)spec->binning;
    return fmax(length, length / info->row_pitch) <= LONGEST_PAGANIN_LENGTH ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "paganin",
                   "This filter would blur over %.0f pixels, and the limit is %d. Check the units: "
                   "keV, millimetres, and a pixel of %g micrometres.",
                   length, LONGEST_PAGANIN_LENGTH, info->pixel_um);
}

// Floats without flats may be line integrals, transmission or counts. Only the last two are
// brightest at the edges, where there is air. The pass has read the scan's middle line, if that
// helps.
static bool judge_values(void *state, Pass *pass, Error *error) {
    (void)error;
    Scan *scan = state;
    Correction *correction = &scan->raw.preparation.correction;
    const double edge =
        pass->numbers ? bright_edge_level(pass->numbers, scan->raw.preparation.width) : 0;
    if (scan->spec.minus_log == NOT_GIVEN && !correction->minus_log &&
        (edge > 0 || correction->has_dark)) {
        PLAN_WARN(scan->plan,
                  "The data look like counts or transmission, but being floats without flats they "
                  "were taken for line integrals. Give \"flats\", or set \"minus_log\".");
    }
    correction->normalize_by_air =
        correction->minus_log && (dtype_is_integer(scan->raw.frames.dtype) ||
                                  edge > MOST_TRANSMISSION || correction->has_dark);
    if (correction->normalize_by_air) {
        PLAN_WARN(
            scan->plan,
            "There are no flats, so the counts were divided by those at the detector's edges, "
            "which must see air. Give \"flats\", or set \"minus_log\" to false if the data are "
            "line integrals.");
    }
    return true;
}

static bool plan_logarithm(Scan *scan, Error *error) {
    const Sinograms *raw = &scan->raw;
    const GivenFlag given = scan->spec.minus_log;
    const bool has_flats = scan->info.fields.flats.field != NULL;
    const bool are_counts = dtype_is_integer(raw->frames.dtype);
    scan->info.minus_log = given == NOT_GIVEN ? has_flats || are_counts : given == GIVEN_TRUE;
    scan->raw.preparation.correction.minus_log = scan->info.minus_log;
    Pass pass = {scan, .conclude = judge_values};
    if (!has_flats && !are_counts &&
        (given == NOT_GIVEN ? raw->frames.file != NULL : given == GIVEN_TRUE)) {
        const Source view =
            source_narrow(&raw->frames, 0, range_of(raw->preparation.view_count / 2, 1));
        pass.sources[0] =
            source_narrow(&view, 1, range_narrow(raw->starts, range_of(raw->starts.count / 2, 1)));
        if (!(pass.numbers =
                  plan_allocate(scan->plan, raw->preparation.width, sizeof(double), error))) {
            return false;
        }
    }
    return has_flats || plan_add(scan->plan, &pass, error);
}

static bool read_scan(Scan *scan, Error *error) {
    const ScanSpec *spec = &scan->spec;
    ScanInfo *info = &scan->info;
    const Projections *projections = &info->projections;
    if (!projections_open(scan->plan, spec, &info->projections, error)) {
        return false;
    }
    const ScanSetup setup =
        scan_setup_read(projections->frames.file, &projections->parts, scan->plan->roots);
    if (!start_preparation(scan, error) || !check_half_acquisition(scan, error) ||
        !settle_pixel_size(spec, &setup, info, error) ||
        (spec->retrieves_phase && !settle_phase(spec, &setup, info, error)) ||
        !scan_rows_choose(spec, source_shape(&projections->frames).dims[1],
                          spec->retrieves_phase
                              ? paganin_length(info->phase) / info->pixel_um / info->row_pitch
                              : 0,
                          &scan->raw.preparation, &info->rows, error)) {
        return false;
    }
    scan->raw.frames = source_narrow(&projections->frames, 1, info->rows.needed);
    scan->raw.starts = info->rows.starts;
    scan->geometry = (Geometry){.width = scan->raw.preparation.width / spec->binning,
                                .view_count = scan->raw.preparation.view_count,
                                .angles = projections->angles.radians,
                                .beam = spec->has_matrix ? BEAM_SLICE_MATRIX : BEAM_PARALLEL,
                                .nz = info->rows.given.count,
                                .height = info->rows.given.count};
    return field_frames_open(scan->plan, spec, projections, &info->fields, error);
}

static void release(void *state) {
    Scan *scan = state;
    buffer_free(scan->raw.preparation.correction.flat_places);
    stitch_release(&scan->stitch);
}

Scan *scan_open(Plan *plan, const ScanSpec *spec, Error *error) {
    Scan *scan = plan_allocate_state(plan, sizeof *scan, release, error);
    if (!scan) {
        return NULL;
    }
    scan->plan = plan;
    scan->spec = *spec;
    return read_scan(scan, error) && scan_plan_fields(scan, error) && plan_logarithm(scan, error)
               ? scan
               : NULL;
}
