#include "server/ops/angle_params.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define RADIANS_SPAN 6.4 // a little over a full turn

enum { DEGREES, RADIANS };
static const char *const ANGLE_UNITS[] = {"deg", "rad", NULL};

const Param ANGLE_PARAMS[] = {
    {"angles", &ANGLES_TYPE,
     .help =
         "One for each view: a list, {\"start\", \"stop\", \"count\", \"endpoint\"} or a source. "
         "Default: those in the input's file, else even steps over [0, 180) degrees."},
    {"angle_unit", &CHOICE_TYPE, .choices = ANGLE_UNITS,
     .help = "Default: degrees for typed angles; for stored ones their units attribute, else "
             "radians if they span under 6.4."},
    {0},
};

typedef struct {
    double *values;
    int64_t count;
    int unit; // negative until known
} Angles;

static double span_of(const Angles *angles) {
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < angles->count; i++) {
        least = fmin(least, angles->values[i]);
        most = fmax(most, angles->values[i]);
    }
    return most - least;
}

// `range` is NULL for the default one.
static bool read_range(Call *call, const cJSON *range, const AngleNeeds *needs, Angles *angles,
                       Error *error) {
    const double start = param_number(range, "start", 0);
    const double stop = param_number(range, "stop", start + (angles->unit == RADIANS ? M_PI : 180));
    const bool endpoint = param_flag(range, "endpoint", false);
    angles->count = param_integer(range, "count", needs->count ? needs->count : needs->usual_count);
    angles->values = call_allocate(call, angles->count, sizeof *angles->values, error);
    for (int64_t i = 0; angles->values && i < angles->count; i++) {
        angles->values[i] =
            start + (stop - start) * (double)i / (double)max64(angles->count - endpoint, 1);
    }
    cJSON *settled = cJSON_CreateObject();
    json_set_number(settled, "start", start);
    json_set_number(settled, "stop", stop);
    json_set_integer(settled, "count", angles->count);
    cJSON_AddBoolToObject(settled, "endpoint", endpoint);
    json_set(call->params, "angles", settled);
    return angles->values != NULL;
}

// The others belong to flats and darks, and may be anything.
static bool pick_views(Call *call, const AngleNeeds *needs, Angles *angles, Error *error) {
    const Picks *picks = needs->picks;
    while (picks->from_count != angles->count) {
        if (++picks == needs->picks + COUNT_OF(needs->picks)) {
            return true;
        }
    }
    if (angles->count == needs->count && json_get(call->params, "angles")) {
        return true;
    }
    double *values = call_allocate(call, picks->count, sizeof *values, error);
    for (int64_t i = 0; values && i < picks->count; i++) {
        values[i] = angles->values[picks->indices[i]];
    }
    *angles = (Angles){values, picks->count, angles->unit};
    return values != NULL;
}

static bool read_typed(Call *call, const cJSON *given, const AngleNeeds *needs, Angles *angles,
                       Error *error) {
    if (!(cJSON_IsArray(given)
              ? (angles->values = call_read_numbers(call, given, &angles->count, error)) != NULL
              : read_range(call, given, needs, angles, error)) ||
        !pick_views(call, needs, angles, error)) {
        return false;
    }
    if (angles->unit < 0 && angles->count >= 8 && span_of(angles) < RADIANS_SPAN) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "The angles span only %.3g, so they are probably radians, and typed angles are "
                    "degrees. Set \"angle_unit\" to \"rad\" or \"deg\".",
                    span_of(angles));
    }
    angles->unit = angles->unit < 0 ? DEGREES : angles->unit;
    return true;
}

static int unit_named(const char *text) {
    if (strncasecmp(text, "deg", 3) == 0 || text_starts_with(text, "\u00b0")) {
        return DEGREES;
    }
    return strncasecmp(text, "rad", 3) == 0 ? RADIANS : -1;
}

static bool read_stored(Call *call, const Input *input, const AngleNeeds *needs, Angles *angles,
                        Error *error) {
    const Shape shape = input_shape(input);
    angles->count = shape_count(&shape);
    // A single row or column will do as well.
    const bool is_list = shape.ndim < 2 || shape.dims[0] == 1 || shape.dims[1] == 1;
    if (!is_list && input->file && strcmp(reader_info(input->file)->format, "text") == 0) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "%.300s has %" PRId64 " columns. Pick that of the angles, by its name in "
                    "\"dataset\" or as in \"select\": \":,1\".",
                    reader_info(input->file)->path.text, shape.dims[1]);
    }
    if (!input_expect(input, 0, is_list ? 2 : 1, "one list", error)) {
        return false;
    }
    if (angles->count > MOST_VIEWS) {
        return FAIL(error, ERROR_TOO_LARGE, "There can be at most %d angles.", MOST_VIEWS);
    }
    if (!(angles->values = input_read_list(call, input, error)) ||
        !pick_views(call, needs, angles, error)) {
        return false;
    }
    for (int64_t i = 0; i < angles->count; i++) {
        if (!isfinite(angles->values[i])) {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "Angle %" PRId64 " (from 0) is %s. Mend it, or give \"angles\".", i,
                        isnan(angles->values[i]) ? "NaN" : "infinite");
        }
    }
    angles->unit = angles->unit < 0 && input->file ? unit_named(reader_info(input->file)->units)
                                                   : angles->unit;
    if (angles->unit < 0) {
        angles->unit = span_of(angles) < RADIANS_SPAN ? RADIANS : DEGREES;
        call_warn(call,
                  "The angles have no unit and span %.4g, so they were taken as %s. Set "
                  "\"angle_unit\" to be sure.",
                  span_of(angles), angles->unit == RADIANS ? "radians" : "degrees");
    }
    return true;
}

static bool read_angles(Call *call, const AngleNeeds *needs, Angles *angles, Error *error) {
    const cJSON *given = json_get(call->params, "angles");
    Input input;
    if (given && is_source(given)) {
        return input_open(call, "angles", &input, error) &&
               read_stored(call, &input, needs, angles, error);
    }
    return !given && needs->stored ? read_stored(call, needs->stored, needs, angles, error)
                                   : read_typed(call, given, needs, angles, error);
}

bool geometry_read_angles(Call *call, const AngleNeeds *needs, Geometry *geometry, bool *assumed,
                          Error *error) {
    if (needs->count > MOST_VIEWS) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "input", "A scan can have at most %d views.",
                       MOST_VIEWS);
    }
    *assumed = !json_get(call->params, "angles") && !needs->stored;
    Angles angles = {.unit = param_choice(call->params, "angle_unit", ANGLE_UNITS)};
    if (!read_angles(call, needs, &angles, error)) {
        return BLAME(error, "angles");
    }
    if (needs->count && angles.count != needs->count) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "angles",
                       "There are %" PRId64 " angles for %" PRId64
                       " views. Give one for each view.",
                       angles.count, needs->count);
    }
    json_set_text(call->params, "angle_unit", ANGLE_UNITS[angles.unit]);
    for (int64_t i = 0; angles.unit == DEGREES && i < angles.count; i++) {
        angles.values[i] *= M_PI / 180;
    }
    geometry->angles = angles.values;
    geometry->view_count = angles.count;
    return true;
}

void warn_of_assumed_angles(Call *call, const Geometry *geometry) {
    call_warn(call,
              "The file has no angles, so %" PRId64
              " even steps over [0, 180) degrees were assumed. "
              "Give \"angles\" if that is not so.",
              geometry->view_count);
}
