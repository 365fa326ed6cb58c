#include "server/ops/scan.h"

#include "server/ops/early.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_TRANSMISSION 2 // brighter air than this is in counts
#define USUAL_ZINGER 0.1

// Floats without flats may be line integrals, transmission or counts. Only the last two are
// brightest at the edges, where there is air; so this looks at the middle line of the scan.
static bool measure_bright_edge(const Scan *scan, double *level, Error *error) {
    Input line = scan->frames;
    selection_narrow(&line.selection, 0, range_of(scan->geometry.view_count / 2, 1));
    selection_narrow(&line.selection, 1,
                     range_narrow(scan->starts, range_of(scan->starts.count / 2, 1)));
    const double *values = input_read_list(scan->call, &line, error);
    *level = values ? bright_edge_level(values, scan->geometry.width) : 0;
    return values != NULL;
}

static bool choose_logarithm(Scan *scan, Error *error) {
    Call *call = scan->call;
    Correction *correction = &scan->preparation.correction;
    const bool has_flats = correction->flat_places != NULL;
    const bool is_told = json_get(call->params, "minus_log") != NULL;
    bool are_counts = dtype_is_integer(scan->frames.dtype);
    correction->minus_log = param_flag(call->params, "minus_log", has_flats || are_counts);
    json_set(call->params, "minus_log", cJSON_CreateBool(correction->minus_log));
    double edge = 0;
    if (!has_flats && !are_counts &&
        (is_told ? correction->minus_log : scan->frames.file != NULL) &&
        !measure_bright_edge(scan, &edge, error)) {
        return false;
    }
    if (!is_told && !correction->minus_log && (edge > 0 || correction->has_dark)) {
        call_warn(call,
                  "The data look like counts or transmission, but being floats without flats they "
                  "were taken for line integrals. Give \"flats\", or set \"minus_log\".");
    }
    are_counts = are_counts || edge > MOST_TRANSMISSION || correction->has_dark;
    correction->normalize_by_air = correction->minus_log && are_counts && !has_flats;
    if (correction->normalize_by_air) {
        call_warn(call, "There are no flats, so the counts were divided by those at the detector's "
                        "edges, which must see air. Give \"flats\", or set \"minus_log\" to false "
                        "if the data are line integrals.");
    }
    return true;
}

static bool read_pixel_size(Scan *scan, const ScanSetup *setup, Error *error) {
    const cJSON *params = scan->call->params;
    const Selection *selection = &scan->frames.selection;
    const double column_step = (double)llabs(selection->box.ranges[selection->axes[2]].step);
    scan->row_pitch =
        selection->axes[1] == NEW_AXIS
            ? 1
            : (double)llabs(selection->box.ranges[selection->axes[1]].step) / column_step;
    scan->pixel_um = param_number(params, "pixel_size_um", setup->pixel_size_um * column_step);
    return !isnan(scan->pixel_um) ||
           !(json_get(params, "pixel_size_um") || json_get(params, "paganin")) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "pixel_size_um",
                   "%s the pixel size, and the input has none with a unit and a sane value. Give "
                   "\"pixel_size_um\" as a number.",
                   json_get(params, "paganin") ? "\"paganin\" needs" : "\"auto\" needs");
}

static bool settle_member(cJSON *paganin, const char *name, double *value, Error *error) {
    *value = param_number(paganin, name, *value);
    json_set_number(paganin, name, *value);
    return !isnan(*value) ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "paganin",
                   "\"paganin\" needs \"%s\", and the input has none with a unit and a sane value.",
                   name);
}

// In unbinned pixels, until the rows are chosen.
static bool read_paganin(Scan *scan, const ScanSetup *setup, Error *error) {
    if (!json_get(scan->call->params, "paganin")) {
        return true;
    }
    cJSON *paganin = cJSON_GetObjectItemCaseSensitive(scan->call->params, "paganin");
    PhaseContrast contrast = {param_number(paganin, "delta_beta", 0), setup->energy_kev,
                              setup->distance_mm};
    if (!settle_member(paganin, "energy_kev", &contrast.energy_kev, error) ||
        !settle_member(paganin, "distance_mm", &contrast.distance_mm, error)) {
        return false;
    }
    const double length = paganin_length(contrast) / scan->pixel_um;
    scan->paganin = (Paganin){length / (double)scan->binning, .length_y = length / scan->row_pitch};
    return fmax(scan->paganin.length_x, scan->paganin.length_y / (double)scan->binning) <=
               LONGEST_PAGANIN_LENGTH ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "paganin",
                   "This filter would blur over %.0f pixels, and the limit is %d. Check the units: "
                   "keV, millimetres, and a pixel of %g micrometres.",
                   scan->paganin.length_x, LONGEST_PAGANIN_LENGTH, scan->pixel_um);
}

static bool check_half_acquisition(const Scan *scan, Error *error) {
    const Geometry *geometry = &scan->geometry;
    bool is_full = false;
    return !param_flag(scan->call->params, "half_acquisition", false) ||
           ((!geometry->angles ||
             is_full_turn(geometry->angles, geometry->view_count, &is_full, error)) &&
            (is_full || FAIL_AT(error, ERROR_INVALID_VALUE, "half_acquisition",
                                "A half acquisition needs views all the way round, and %s. Give "
                                "\"angles\", such as {\"stop\": 360}.",
                                !geometry->angles      ? "a matrix has no angles"
                                : scan->angles_assumed ? "the input has no angles"
                                                       : "these angles leave a gap")));
}

static bool read_steps(Scan *scan, Error *error) {
    cJSON *params = scan->call->params;
    const Geometry *geometry = &scan->geometry;
    scan->binning = param_integer(params, "binning", 1);
    const double zingers =
        param_number(params, "zingers", param_flag(params, "zingers", false) ? USUAL_ZINGER : 0);
    const Stripes stripes = {param_choice(params, "stripes", STRIPE_METHODS),
                             param_integer(params, "stripe_window", 0)};
    scan->preparation =
        (Preparation){geometry->view_count, geometry->width,
                      .binning = {scan->binning, scan->binning, zingers}, .stripes = stripes};
    return scan->binning <= geometry->width ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "binning",
                   "A binning of %" PRId64 " is more than the detector's %" PRId64 " columns.",
                   scan->binning, geometry->width);
}

static bool open_scan(Call *call, Scan *scan, bool only_one_row, Error *error) {
    *scan = (Scan){.call = call, .is_dry = param_flag(call->params, "dry_run", false)};
    ScanInput input;
    call->takes_samples = true; // as far as is known before the rows are
    if (!scan_input_open(call, &input, &scan->geometry, &scan->angles_assumed, error)) {
        return false;
    }
    scan->frames = input.frames;
    scan->is_planar = input.is_planar;
    scan->all_rows = input_shape(&input.frames).dims[1];
    const ScanSetup setup = input.frames.file ? scan_setup_read(input.frames.file, &input.layout,
                                                                call->service->options.roots)
                                              : (ScanSetup){NAN, NAN, NAN};
    Range needed;
    if (!read_steps(scan, error) || !check_half_acquisition(scan, error) ||
        !read_pixel_size(scan, &setup, error) || !read_paganin(scan, &setup, error) ||
        !scan_choose_rows(scan, only_one_row, &needed, error) ||
        !early_require(call,
                       min64(scan->rows.count, scan->geometry.view_count) <= BRIEF_SLICES ||
                           call->output_count == 0,
                       error)) {
        return false;
    }
    selection_narrow(&scan->frames.selection, 1, needed);
    return scan_average_fields(scan, &input, needed, error) && choose_logarithm(scan, error);
}

bool scan_open(Call *call, Scan *scan, Error *error) {
    return open_scan(call, scan, false, error);
}

bool scan_open_row(Call *call, Scan *scan, Error *error) {
    return open_scan(call, scan, true, error);
}

void scan_close(Scan *scan) {
    buffer_free(scan->preparation.correction.flat_places);
    buffer_free(scan->only_row);
    stitch_release(&scan->preparation.stitch);
}

bool scan_report_faults(const Scan *scan, Error *error) {
    const CorrectionFaults *faults = &scan->faults;
    const int64_t total = faults->seen;
    const char *const causes[] = {
        "are NaN or infinite",
        scan->preparation.correction.flat_places
            ? "are in pixels whose flat is not above the dark"
            : "are in lines whose edges are not above the dark",
        scan->preparation.correction.has_dark ? "are not above the dark" : "are not above zero",
    };
    const int64_t counts[] = {faults->not_finite, faults->dead, faults->starved};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0) {
            call_warn(scan->call,
                      "%" PRId64 " of %" PRId64
                      " samples %s. They took the value of good neighbours, where there were any.",
                      counts[i], total, causes[i]);
        }
    }
    return counts[0] + counts[1] + counts[2] < total ||
           FAIL_AT(error, ERROR_NO_SIGNAL, "input",
                   "The scan carries no signal: no sample is finite and above the dark. Check the "
                   "dataset, the darks and \"minus_log\".");
}
