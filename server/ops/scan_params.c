#include "server/ops/scan_params.h"

#include "server/ops/geometry_params.h"

const char *const STRIPE_METHODS[] = {"none", "sort", "all", NULL};
const char *const FLAT_TIMINGS[] = {"auto", "mean", "ends", NULL};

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

static const ParamType ROWS_TYPE = {"rows", check_rows, rows_schema};
static const ParamType THRESHOLD_TYPE = {"flag_or_number", check_threshold, threshold_schema};
static const ParamType PAGANIN_TYPE = {"paganin", check_paganin, paganin_schema};

const Param SCAN_PARAMS[] = {
    {"flats", &SOURCE_TYPE, .help = "Frames of the open beam. Default: those in the input's file."},
    {"darks", &SOURCE_TYPE, .help = "Frames without beam. Default: those in the input's file."},
    {"flat_timing", &CHOICE_TYPE, .fallback = "\"auto\"", .choices = FLAT_TIMINGS,
     .help = "auto interpolates between series of flats where the file says when they were taken. "
             "mean averages them all. ends takes the first half as before the scan and the rest as "
             "after it."},
    {"center", &CENTERS_OR_AUTO_TYPE, CENTER_BOUNDS,
     .help =
         "The column of the rotation axis, before binning: a number, a list with one for each "
         "row, or \"auto\". Default: \"auto\" for a file or a half acquisition, else the middle."},
    {"rows", &ROWS_TYPE, .fallback = "\":\"", .least = -LONGEST_SIDE, .most = LONGEST_SIDE,
     .help = "The detector rows to use, before binning: \"start:stop:step\", or one row."},
    {"binning", &INTEGER_TYPE, .fallback = "1", .least = 1, .most = 256,
     .help = "Average squares of so many detector pixels to a side."},
    {"minus_log", &BOOLEAN_TYPE,
     .help = "Take minus the logarithm, to turn transmission into line integrals. Default: true "
             "where there are flats or the data are integers."},
    {"zingers", &THRESHOLD_TYPE, .fallback = "false", .least = 0, .most = 1e30,
     .help = "Remove bright specks: samples whose transmission exceeds the median of their 3 x 3 "
             "by this much. true stands for 0.1."},
    {"stripes", &CHOICE_TYPE, .fallback = "\"none\"", .choices = STRIPE_METHODS,
     .help = "Remove the stripes that make rings. sort takes narrow ones; all also takes wide ones "
             "and dead columns."},
    {"stripe_window", &INTEGER_TYPE, .fallback = "21", .least = 3, .most = LONGEST_SIDE,
     .help = "The widest stripe for sort, in binned columns. all reaches three times as far."},
    {"paganin", &PAGANIN_TYPE,
     .help = "Retrieve the phase: {\"delta_beta\", \"energy_kev\", \"distance_mm\"}. It needs the "
             "pixel size, from the file or from \"pixel_size_um\"."},
    {"pixel_size_um", &NUMBER_OR_AUTO_TYPE, .least = 1e-6, .most = 1e6,
     .help = "The size of a detector pixel at the sample in micrometres, or \"auto\" for the "
             "file's. With it, slices are per centimetre, not per pixel."},
    {"half_acquisition", &BOOLEAN_TYPE,
     .help = "Join the halves of a full turn whose axis is near one edge, for slices almost twice "
             "as wide as the detector. Default: false."},
    {0},
};
