// fbp and center_sweep.

#include "lib/recon/fbp.h"
#include "server/ops/tomography/follow.h"
#include "server/ops/tomography/series_params.h"

static const Param PARAMS[] = {
    {"filter", &CHOICE_TYPE, .fallback = "\"ramp\"", .choices = FILTER_NAMES,
     .help = "The window on the ramp filter. Any but ramp trades sharpness for less noise."},
    {"cutoff", &NUMBER_TYPE, .fallback = "1", .least = 0.001, .most = 1,
     .help = "Where the window ends, as a fraction of the Nyquist frequency."},
    {0},
};

static bool plan_slices(void *state, Volume *volume, bool is_trial, Error *error) {
    (void)is_trial;
    const Call *call = state;
    return fbp_plan(volume, param_choice(call->params, "filter", FILTER_NAMES),
                    param_number(call->params, "cutoff", 1), error);
}

static bool plan_for_scan(Call *call, const ScanSpec *spec, Error *error) {
    Volume *volume = call_new_state(call, sizeof *volume, error);
    if (volume && is_time_series(&spec->series)) {
        return plan_time_series(call, spec, (VolumeMaker){call, plan_slices}, volume, error);
    }
    return volume && plan_volume(call, spec, NULL, volume, error) &&
           plan_slices(call, volume, false, error);
}

static bool plan_fbp(Call *call, Error *error) {
    ScanSpec spec;
    return must_follow(call)
               ? plan_following(call, error)
               : read_followed_spec(call, FOR_SLICES, &spec, error) &&
                     read_series_spec(call, &spec, error) && plan_for_scan(call, &spec, error);
}

static void report_fbp(Call *call) {
    report_volume(call, call->state, 0);
}

const Op FBP_OP = {
    .name = "fbp",
    .summary = "Reconstruct slices by filtered backprojection, from a raw scan or a sinogram.",
    .gives = "Slices (z, y, x), one for each row, or (t, z, y, x) for a time series; the center "
             "used and, if it was found, its confidence.",
    .params = {{RECONSTRUCTION_PARAMS, AUTO_METHOD_PARAM, PART_PARAMS, SERIES_PARAMS, SIZE_PARAM,
                PARAMS, FOLLOW_PARAM}},
    .live_param = "follow",
    .plan = plan_fbp,
    .report = report_fbp,
};

static bool check_span(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &NUMBER_TYPE, 2, 2, error)
                                : NUMBER_TYPE.check(param, value, error);
}

static cJSON *span_schema(const Param *param) {
    return ANY_OF(NUMBER_TYPE.schema(param), list_schema(NUMBER_TYPE.schema(param), 2, 2));
}

static const ParamType SPAN_TYPE = {"span", check_span, span_schema};

static const Param SWEEP_PARAMS[] = {
    {"row", &INTEGER_TYPE, .least = -LONGEST_SIDE, .most = LONGEST_SIDE,
     .help = "The detector row. Default: the middle one of \"rows\"."},
    {"slices", &TEXT_TYPE,
     .help = "For a cone or laminography, the volume's slice, in place of \"row\". Of "
             "\"start:stop\", the middle one is taken."},
    {"range", &SPAN_TYPE, .fallback = "5", CENTER_BOUNDS,
     .help = "The centres to try: [first, last], or how far to go to each side of \"center\"."},
    {"step", &NUMBER_TYPE, .fallback = "0.5", .least = 0.001, .most = LONGEST_SIDE,
     .help = "From one centre to the next, in columns."},
    {0},
};

static bool plan_sweep(Call *call, Error *error) {
    ScanSpec spec;
    return read_scan_spec(call, FOR_SWEEPING, &spec, error) && plan_for_scan(call, &spec, error);
}

static void report_sweep(Call *call) {
    const Scan *scan = ((const Volume *)call->state)->scan;
    report_fbp(call);
    if (scan->info.rows.sweep_row >= 0) {
        json_set_integer(call->used, "row", scan->info.rows.sweep_row);
    }
    json_set(call->result, "centers",
             cJSON_CreateDoubleArray(scan->info.sweep_centers, (int)scan->info.sweep_count));
}

const Op CENTER_SWEEP_OP = {
    .name = "center_sweep",
    .summary = "Reconstruct one row at a series of centres, to pick the sharpest by eye.",
    .gives = "Slices (centre, y, x), one for each of the centers.",
    .params = {{RECONSTRUCTION_PARAMS, AUTO_METHOD_PARAM, SIZE_PARAM, SWEEP_PARAMS, PARAMS}},
    .plan = plan_sweep,
    .report = report_sweep,
};
