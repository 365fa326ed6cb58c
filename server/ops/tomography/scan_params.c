#include "server/ops/tomography/scan_params.h"

#include "lib/scan/passes.h"
#include "server/ops/tomography/recall.h"
#include "server/params/lists.h"

#include <math.h>

#define USUAL_ZINGER 0.1

// These are in the order of StripeMethod and of FlatTiming.
static const char *const STRIPE_METHODS[] = {"none", "sort", "all", "strong", NULL};
static const char *const FLAT_TIMINGS[] = {"auto", "mean", "ends", "eigen", NULL};

static const char *const AUTO[] = {"auto", NULL};

static bool check_rows(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsString(value) ||
           (cJSON_IsNumber(value)
                ? INTEGER_TYPE.check(param, value, error)
                : refuse_value(param, value, "a row or \"start:stop:step\"", error));
}

static cJSON *rows_schema(const Param *param) {
    return ANY_OF(TEXT_TYPE.schema(param), INTEGER_TYPE.schema(param));
}

static bool check_threshold(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsBool(value) ||
           (cJSON_IsNumber(value) ? NUMBER_TYPE.check(param, value, error)
                                  : refuse_value(param, value, "true, false or a number", error));
}

static cJSON *threshold_schema(const Param *param) {
    return ANY_OF(BOOLEAN_TYPE.schema(param), NUMBER_TYPE.schema(param));
}

static const Param PAGANIN_MEMBERS[] = {
    {"delta_beta", &NUMBER_TYPE, .required = true, .least = 0, .most = 1e6,
     .help = "The ratio of the real to the imaginary part of the sample's refractive decrement."},
    {"energy_kev", &NUMBER_TYPE, .least = 0.01, .most = 1e5, .help = "Default: the file's."},
    {"distance_mm", &NUMBER_TYPE, .least = 0, .most = 1e6,
     .help = "From the sample to the detector. Default: the file's."},
    {0},
};
static const ParamSet PAGANIN_SET = {{PAGANIN_MEMBERS}};

static bool check_paganin(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsObject(value)
               ? params_check(&PAGANIN_SET, value, param->name, error)
               : refuse_value(param, value, "{\"delta_beta\", \"energy_kev\", \"distance_mm\"}",
                              error);
}

static cJSON *paganin_schema(const Param *param) {
    (void)param;
    return params_schema(&PAGANIN_SET);
}

static bool check_hardening(const Param *param, const cJSON *value, Error *error) {
    if (!cJSON_IsArray(value)) {
        return CHOICE_TYPE.check(param, value, error) ||
               refuse_value(param, value, "a list of coefficients or \"auto\"", error);
    }
    return check_list(param, value, &NUMBER_TYPE, 1, MOST_HARDENING_POWERS, error) &&
           (value->child->valuedouble > 0 ||
            refuse_value(param, value, "a list that begins with the factor of p, which is above 0",
                         error));
}

static cJSON *hardening_schema(const Param *param) {
    return ANY_OF(list_schema(NUMBER_TYPE.schema(param), 1, MOST_HARDENING_POWERS),
                  CHOICE_TYPE.schema(param));
}

static const ParamType HARDENING_TYPE = {"numbers_or_auto", check_hardening, hardening_schema};
static const ParamType ROWS_TYPE = {"rows", check_rows, rows_schema};
static const ParamType THRESHOLD_TYPE = {"flag_or_number", check_threshold, threshold_schema};
static const ParamType PAGANIN_TYPE = {"paganin", check_paganin, paganin_schema};

const Param SCAN_PARAMS[] = {
    {"flats", &SOURCE_OR_NUMBER_TYPE, .least = 0, .most = 1e30,
     .help = "Frames of the open beam, another scan that has them, or one number for all pixels. "
             "Default: those in the input's file."},
    {"darks", &SOURCE_OR_NUMBER_TYPE, .least = -1e30, .most = 1e30,
     .help = "Frames without beam, another scan that has them, or one number for all pixels. "
             "Default: those in the input's file."},
    {"flat_timing", &CHOICE_TYPE, .fallback = "\"auto\"", .choices = FLAT_TIMINGS,
     .help = "auto interpolates between series of flats where the file says when they were taken. "
             "mean averages them all. ends takes the first half as before the scan and the rest as "
             "after it. eigen fits each view with the flats' principal components, for a beam "
             "whose pattern moves."},
    {"center", &CENTERS_OR_AUTO_TYPE, CENTER_BOUNDS,
     .help = "The column of the rotation axis, before binning: a number, a list with one for each "
             "row, or \"auto\". Default: the one that the input remembers, else \"auto\" for a "
             "file's scan or a half acquisition, else the middle."},
    {"rows", &ROWS_TYPE, .fallback = "\":\"", .least = -LONGEST_SIDE, .most = LONGEST_SIDE,
     .help = "The detector rows to use, before binning: \"start:stop:step\", or one row."},
    {"binning", &INTEGER_TYPE, .fallback = "1", .least = 1, .most = 256,
     .help = "Average squares of so many detector pixels to a side."},
    {"minus_log", &BOOLEAN_TYPE,
     .help =
         "Take minus the logarithm, to turn transmission into line integrals. Default: true "
         "where there are flats or darks, or the data are integers or look like a file's counts."},
    {"zingers", &THRESHOLD_TYPE, .fallback = "false", .least = 0, .most = 1e30,
     .help = "Remove bright specks: samples whose transmission exceeds the median of their 3 x 3 "
             "by this much. true stands for 0.1."},
    {"stripes", &CHOICE_TYPE, .fallback = "\"none\"", .choices = STRIPE_METHODS,
     .help =
         "Remove the stripes that make rings. sort takes narrow ones; all also takes wide ones "
         "and dead columns. strong is slower, and also takes blurred, drifting and broad ones."},
    {"stripe_window", &INTEGER_TYPE, .fallback = "21", .least = 3, .most = LONGEST_SIDE,
     .help = "The widest stripe for sort, in binned columns. all reaches three times as far."},
    {"beam_hardening", &HARDENING_TYPE, .least = -1e12, .most = 1e12, .choices = AUTO,
     .help = "Replace each line integral p by c1 p + c2 p^2 + ...: the list [c1, c2, ...], or "
             "\"auto\" to fit it. Default: no correction."},
    {"paganin", &PAGANIN_TYPE,
     .help = "Retrieve the phase: {\"delta_beta\", \"energy_kev\", \"distance_mm\"}. It needs the "
             "pixel size, from the file or from \"pixel_size_um\"."},
    {"pixel_size_um", &NUMBER_OR_AUTO_TYPE, .least = 1e-6, .most = 1e6,
     .help = "The size of a detector pixel at the sample in micrometres, or \"auto\" for the "
             "file's. With it, slices are per centimetre, not per pixel."},
    {0},
};

static GivenFlag read_flag(const cJSON *params, const char *name) {
    return !json_get(params, name)           ? NOT_GIVEN
           : param_flag(params, name, false) ? GIVEN_TRUE
                                             : GIVEN_FALSE;
}

// Gives a single index as text too. `text` stays as it is if the parameter is not given.
static bool read_slice(Call *call, const char *name, const char **text, Error *error) {
    const cJSON *value = json_get(call->params, name);
    if (!cJSON_IsNumber(value)) {
        *text = value ? value->valuestring : *text;
        return true;
    }
    ShortText *index = plan_allocate(&call->plan, 1, sizeof *index, error);
    if (index) {
        text_append(index->text, sizeof index->text, "%.0f", value->valuedouble);
        *text = index->text;
    }
    return index != NULL;
}

static bool read_fields(Call *call, const char *name, FieldSpec *spec, Error *error) {
    spec->names_dataset = json_get(json_get(call->params, name), "dataset") != NULL;
    spec->has_level = cJSON_IsNumber(json_get(call->params, name));
    spec->level = spec->has_level ? param_number(call->params, name, 0) : 0;
    return spec->has_level || input_open_optional(call, name, &spec->source, error);
}

// Whether line integrals that are not reconstructed need the axis all the same.
static bool moves_frames(const cJSON *params) {
    const cJSON *half = json_get(params, "half_acquisition");
    return (half && !cJSON_IsFalse(half)) || json_is_text(params, "center", "auto") ||
           json_is_text(params, "shifts", "auto") || json_is_text(params, "stripes", "strong") ||
           json_is_text(params, "beam_hardening", "auto") ||
           param_number(params, "tilt_deg", json_get(params, "tilt_deg") != NULL) != 0;
}

// One whole volume of a file (t, angle, row, column) is a stretch of the views of all volumes, so
// it takes its angles from a list for all.
static bool place_volume_in_series(ScanSpec *spec, Error *error) {
    Source *frames = &spec->frames;
    const Range views = frames->selection.box.ranges[1];
    if (!frames->file || frames->whole.ndim != 4 || frames->selection.ndim != 3 ||
        frames->selection.axes[0] != 1 || views.step != 1 || views.count != frames->whole.dims[1]) {
        return true;
    }
    spec->angle_period = views.count;
    return source_merge_leading_axes(frames, error);
}

bool read_scan_spec(Call *call, ScanPurpose purpose, ScanSpec *spec, Error *error) {
    const cJSON *params = call->params;
    const cJSON *paganin = json_get(params, "paganin");
    const cJSON *ends = json_first(json_get(params, "range"));
    const bool has_matrix = json_get(params, "matrix") || json_get(params, "vectors");
    *spec = (ScanSpec){
        .has_selection = json_get(json_get(params, "input"), "select") != NULL,
        .has_matrix = has_matrix,
        .only_warns = purpose >= FOR_SWEEPING,
        .needs_axis = !has_matrix && (purpose != FOR_LINE_INTEGRALS || moves_frames(params)),
        .keeps_to_rows = purpose == FOR_FINDING_CENTER,
        .is_for_solver = purpose == FOR_SOLVING,
        .shifts.is_auto = purpose == FOR_ALIGNING || json_is_text(params, "shifts", "auto"),
        .flat_timing = (FlatTiming)max64(param_choice(params, "flat_timing", FLAT_TIMINGS), 0),
        .rows = ":",
        .slices = json_text(params, "slices"),
        .binning = param_integer(params, "binning", 1),
        .minus_log = read_flag(params, "minus_log"),
        .zingers = param_number(params, "zingers",
                                param_flag(params, "zingers", false) ? USUAL_ZINGER : 0),
        .stripes = {param_choice(params, "stripes", STRIPE_METHODS),
                    .window = param_integer(params, "stripe_window", 0)},
        .retrieves_phase = paganin != NULL,
        .phase = {param_number(paganin, "delta_beta", 0), param_number(paganin, "energy_kev", NAN),
                  param_number(paganin, "distance_mm", NAN)},
        .is_per_cm = json_get(params, "pixel_size_um") != NULL,
        .pixel_size_um = param_number(params, "pixel_size_um", NAN),
    };
    const cJSON *hardening = json_get(params, "beam_hardening");
    spec->fits_hardening = cJSON_IsString(hardening);
    if (cJSON_IsArray(hardening)) {
        spec->hardening.count = list_length(hardening);
        list_read(hardening, spec->hardening.coefficients);
    }
    if (purpose == FOR_SWEEPING) {
        spec->sweep = (SweepSpec){param_number(params, "step", 1), ends != NULL,
                                  ends ? ends->valuedouble : 0, ends ? ends->next->valuedouble : 0,
                                  .reach = param_number(params, "range", 0)};
    }
    if (!input_open(call, "input", &spec->frames, error)) {
        return false;
    }
    const Description known = source_describe(&spec->frames);
    if (!read_beam_spec(call, &known.scan, &spec->beam, error)) {
        return false;
    }
    spec->beam.makes_volume =
        purpose != FOR_LINE_INTEGRALS && purpose != FOR_FINDING_CENTER && purpose != FOR_ALIGNING;
    spec->beam.masks = param_flag(params, "mask", false);
    spec->beam.size = read_size(call);
    return (spec->has_matrix || (read_angle_spec(call, &spec->beam, &spec->angles, error) &&
                                 read_center_spec(call, &spec->center, error))) &&
           read_fields(call, "flats", &spec->flats, error) &&
           read_fields(call, "darks", &spec->darks, error) &&
           read_slice(call, "rows", &spec->rows, error) &&
           read_slice(call, "row", &spec->sweep.row, error) && recall_scan(call, spec, error) &&
           read_survey_spec(call, spec, error) && place_volume_in_series(spec, error);
}

static void report_found(Call *call, const char *field, const char *dataset, Range selection) {
    if (dataset) {
        cJSON *source = cJSON_CreateObject();
        json_set_text(source, "file", json_text(json_get(call->params, "input"), "file"));
        json_set_text(source, "dataset", dataset);
        if (selection.count > 0) {
            json_set_text(source, "select", range_text(selection).text);
        }
        json_set(call->used, field, source);
    }
}

void report_projections(Call *call, const Projections *projections) {
    if (projections->angles.radians) {
        report_angles(call, &projections->angles);
    }
    report_found(call, "angles", projections->angles_dataset, projections->angle_selection);
}

void report_scan(Call *call, const Scan *scan) {
    const ScanInfo *info = &scan->info;
    report_projections(call, &info->projections);
    report_found(call, "flats", info->fields.flats_dataset, (Range){0});
    report_found(call, "darks", info->fields.darks_dataset, (Range){0});
    if (!isnan(info->fields.flat_level)) {
        json_set_number(call->used, "flats", info->fields.flat_level);
    }
    if (!isnan(info->fields.dark_level)) {
        json_set_number(call->used, "darks", info->fields.dark_level);
    }
    json_set(call->used, "minus_log", cJSON_CreateBool(scan->raw.preparation.correction.minus_log));
    if (scan->spec.retrieves_phase) {
        cJSON *paganin = cJSON_GetObjectItemCaseSensitive(call->used, "paganin");
        json_set_number(paganin, "energy_kev", info->phase.energy_kev);
        json_set_number(paganin, "distance_mm", info->phase.distance_mm);
    }
    if (info->fields.flats.field) {
        json_set_integer(call->result, "flat_series", info->flat_series);
    }
    if (info->found->has_eigenflats) {
        json_set_integer(call->result, "eigenflats", info->found->eigenflats.count);
    }
    const Hardening *hardening = &info->found->hardening;
    if (hardening->count > 0) {
        json_set(call->result, "beam_hardening",
                 cJSON_CreateDoubleArray(hardening->coefficients, hardening->count));
    }
    if (info->center_source == FROM_SEARCH) {
        json_set_text(call->used, "center", "auto");
        json_set_number(call->result, "center", info->centers[0]);
        json_set_number(call->result, "confidence", info->found->confidence);
    } else if (info->centers) {
        report_centers(call, info->centers, info->rows.given.count);
    }
    report_findings(call, scan);
    report_beam(call, scan);
    if (scan->stitch.pairs || info->overlap > 0) {
        json_set_number(call->result, "overlap", info->overlap);
    }
}
