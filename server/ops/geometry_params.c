#include "server/ops/geometry_params.h"

#include "lib/linop/interleave.h"

#include <inttypes.h>

const Param SIZE_PARAM[] = {
    {"size", &SIZE_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "Of each slice, in detector pixels: n or [ny, nx]. Default: the detector's width."},
    {0},
};

static const char *const PRECISIONS[] = {"single", "half", NULL};

const Param PRECISION_PARAM[] = {
    {"precision", &CHOICE_TYPE, .fallback = "\"single\"", .choices = PRECISIONS,
     .help = "half is several times faster and within 1e-3, given six or more slices with one "
             "centre and an NVIDIA GPU from Ampere on. result.precision says what was used."},
    {0},
};

static bool check_centers(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value) ? check_list(param, value, &NUMBER_TYPE, 1, MOST_VIEWS, error)
                                : NUMBER_TYPE.check(param, value, error);
}

static cJSON *centers_schema(const Param *param) {
    return ANY_OF(NUMBER_TYPE.schema(param), list_schema(NUMBER_TYPE.schema(param), 1, MOST_VIEWS));
}

static bool check_centers_or_auto(const Param *param, const cJSON *value, Error *error) {
    return (cJSON_IsArray(value) ? check_centers : NUMBER_OR_AUTO_TYPE.check)(param, value, error);
}

static cJSON *centers_or_auto_schema(const Param *param) {
    return ANY_OF(NUMBER_OR_AUTO_TYPE.schema(param),
                  list_schema(NUMBER_TYPE.schema(param), 1, MOST_VIEWS));
}

const ParamType CENTERS_TYPE = {"centers", check_centers, centers_schema};
const ParamType CENTERS_OR_AUTO_TYPE = {"centers_or_auto", check_centers_or_auto,
                                        centers_or_auto_schema};

bool geometry_read_centers(Call *call, Range rows, int64_t all_rows, double otherwise,
                           Geometry *geometry, Error *error) {
    const cJSON *given = json_get(call->params, "center");
    double *centers = call_allocate(call, rows.count, sizeof *centers, error);
    int64_t count = 0;
    const double *listed =
        cJSON_IsArray(given) ? call_read_numbers(call, given, &count, error) : NULL;
    if (!centers || (cJSON_IsArray(given) && !listed)) {
        return false;
    }
    if (listed && count != rows.count && count != all_rows) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "center",
                       "There are %" PRId64 " centres for %" PRId64
                       " rows. Give one number, or one "
                       "for each row.",
                       count, rows.count);
    }
    const double common = param_number(call->params, "center", otherwise);
    for (int64_t i = 0; i < rows.count; i++) {
        centers[i] = listed ? listed[count == all_rows ? rows.start + i * rows.step : i] : common;
    }
    if (!given) {
        json_set_number(call->params, "center", common);
    }
    json_set(call->result, "center",
             listed ? cJSON_CreateDoubleArray(centers, (int)rows.count)
                    : cJSON_CreateNumber(common));
    geometry->centers = centers;
    return true;
}

void geometry_read_size(Call *call, Geometry *geometry) {
    if (!json_get(call->params, "size")) {
        json_set_integer(call->params, "size", geometry->width);
    }
    const Shape size = shape_of_value(json_get(call->params, "size"));
    geometry->ny = size.dims[0];
    geometry->nx = size.dims[1];
}

bool settle_precision(Call *call, const Geometry *geometry, int64_t slices) {
    const bool is_wanted =
        param_choice(call->params, "precision", PRECISIONS) > 0 && geometry->centers;
    const bool in_halves =
        packing_for_projector(call->device, slices, geometry->centers, is_wanted).in_halves;
    json_set_text(call->result, "precision", PRECISIONS[in_halves]);
    return in_halves;
}

bool check_side(const Input *input, int64_t side, Error *error) {
    return side <= LONGEST_SIDE ||
           FAIL_AT(error, ERROR_TOO_LARGE, input->field,
                   "\"%s\" has %" PRId64 " pixels along one side, and the limit is %d.",
                   input->field, side, LONGEST_SIDE);
}
