#include "server/ops/tomography/geometry_params.h"

#include "lib/scan/frames.h"
#include "server/params/lists.h"

#include <math.h>

const Param ANGLE_PARAMS[] = {
    {"angles", &ANGLES_TYPE,
     .help = "One for each view: a list, {\"start\", \"stop\", \"count\", \"endpoint\"} or a "
             "source, which may be another scan. Default: those that the input or its file has, "
             "else even steps over half a turn; or over a full turn for a cone or laminography, or "
             "if a file's views show one."},
    {"angle_unit", &CHOICE_TYPE, .choices = ANGLE_UNITS,
     .help = "Default: degrees for typed angles; for stored ones their units attribute, else "
             "radians if they span under 6.4."},
    {0},
};

const Param SIZE_PARAM[] = {
    {"size", &SIZE_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "Of each slice, in detector pixels: n or [ny, nx]. Default: the detector's width."},
    {0},
};

static const char *const PRECISIONS[] = {"single", "half", NULL};

const Param PRECISION_PARAM[] = {
    {"precision", &CHOICE_TYPE, .fallback = "\"single\"", .choices = PRECISIONS,
     .help = "half makes the direct method several times faster and stays within 1e-3, given six "
             "or more slices with one centre and an NVIDIA GPU from Ampere on. result.precision "
             "says what was used."},
    {0},
};

#define METHOD_PARAM(by_default)                                                                   \
    {                                                                                              \
        "method", &CHOICE_TYPE,                                                                    \
            .fallback = (by_default), .choices = METHOD_NAMES,                                     \
            .help = "direct visits every pixel for every view. fourier goes through the slice's "  \
                    "spectrum, which is far faster for all but small slices or few views. auto "   \
                    "picks by the sizes. result.method says which ran."                            \
    }

const Param AUTO_METHOD_PARAM[] = {METHOD_PARAM("\"auto\""), {0}};
const Param DIRECT_METHOD_PARAM[] = {METHOD_PARAM("\"direct\""), {0}};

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

static bool names_a_scan(const cJSON *given, const Source *source) {
    const Shape *whole = &source->whole;
    return source->file && reader_info(source->file)->has_datasets && !json_get(given, "dataset") &&
           (whole->ndim == 3 || (whole->ndim == 2 && scan_parts_find(source->file).angles.text[0]));
}

static bool read_angles_of_scan(Call *call, const Source *frames, AngleSpec *spec, Error *error) {
    const ScanSpec other = {*frames, .angles = {.unit = spec->unit, .range.stop = NAN}};
    Projections scan;
    if (!projections_open(&call->plan, &other, &scan, error)) {
        return false;
    }
    if (scan.angles.source != FROM_FILE) {
        return FAIL_AT(
            error, ERROR_NO_SUCH_DATASET, "angles",
            "%.300s holds frames, but no angles that go with them. Name the list in \"dataset\".",
            reader_info(frames->file)->path.text);
    }
    double *values = plan_allocate(&call->plan, scan.angles.count, sizeof *values, error);
    for (int64_t i = 0; values && i < scan.angles.count; i++) {
        values[i] = scan.angles.radians[i] * (half_turn_in(scan.angles.unit) / M_PI);
    }
    spec->unit = scan.angles.unit;
    spec->count = scan.angles.count;
    return (spec->values = values);
}

bool read_angle_spec(Call *call, const BeamSpec *beam, AngleSpec *spec, Error *error) {
    const cJSON *given = json_get(call->params, "angles");
    *spec = (AngleSpec){!given                 ? ANGLES_NOT_GIVEN
                        : is_source(given)     ? ANGLES_STORED
                        : cJSON_IsArray(given) ? ANGLES_TYPED
                                               : ANGLES_AS_RANGE,
                        param_choice(call->params, "angle_unit", ANGLE_UNITS),
                        .range = {param_number(given, "start", 0), param_number(given, "stop", NAN),
                                  param_integer(given, "count", 0),
                                  param_flag(given, "endpoint", false),
                                  beam->has_cone || beam->laminography_deg != 0}};
    if (spec->kind != ANGLES_STORED) {
        return spec->kind != ANGLES_TYPED ||
               (spec->values = list_to_numbers(&call->plan, given, &spec->count, error));
    }
    Source source;
    if (!input_open(call, "angles", &source, error)) {
        return false;
    }
    if (names_a_scan(given, &source)) {
        return read_angles_of_scan(call, &source, spec, error);
    }
    if (!angles_check_source(&source, error)) {
        return false;
    }
    spec->count = box_count(&source.selection.box);
    spec->stored_unit = source.file ? angle_unit_stated(source.file) : NULL;
    return (spec->values = input_read_list(call, &source, error));
}

bool read_center_spec(Call *call, CenterSpec *spec, Error *error) {
    const cJSON *given = json_get(call->used, "center"); // It may have been recalled.
    *spec = (CenterSpec){.kind = !given                  ? CENTER_NOT_GIVEN
                                 : cJSON_IsString(given) ? CENTER_AUTO
                                 : cJSON_IsArray(given)  ? CENTER_LIST
                                                         : CENTER_NUMBER};
    return spec->kind < CENTER_NUMBER ||
           (spec->values = list_to_numbers(&call->plan, given, &spec->count, error));
}

bool read_geometry(Call *call, const BeamSpec *beam, int64_t rows, Geometry *geometry,
                   Error *error) {
    geometry->beam = &PARALLEL_BEAM;
    if (beam->vectors) {
        geometry->view_count = geometry->view_count ? geometry->view_count : beam->vector_count;
        return true;
    }
    if (!geometry->angles) {
        AngleSpec spec;
        Angles angles;
        if (!read_angle_spec(call, beam, &spec, error) ||
            !angles_settle(&call->plan, &spec,
                           &(AngleNeeds){geometry->view_count, .usual_count = geometry->width},
                           &angles, error)) {
            return false;
        }
        report_angles(call, &angles);
        geometry->angles = angles.radians;
        geometry->view_count = angles.count;
    }
    CenterSpec center;
    if (!read_center_spec(call, &center, error) ||
        !(geometry->centers = centers_settle(&call->plan, &center, range_of(0, rows), rows,
                                             (double)(geometry->width - 1) / 2, error))) {
        return false;
    }
    report_centers(call, geometry->centers, rows);
    return true;
}

Shape read_size(const Call *call) {
    const cJSON *given = json_get(call->params, "size");
    return given ? shape_of_value(given) : (Shape){0};
}

ProjectorSpec read_projector_spec(const Call *call) {
    return (ProjectorSpec){param_choice(call->params, "method", METHOD_NAMES),
                           param_choice(call->params, "precision", PRECISIONS) == 1};
}

void report_angles(Call *call, const Angles *angles) {
    json_set_text(call->used, "angle_unit", ANGLE_UNITS[angles->unit]);
    if (angles->range.count > 0) {
        cJSON *range = cJSON_CreateObject();
        json_set_number(range, "start", angles->range.start);
        json_set_number(range, "stop", angles->range.stop);
        json_set_integer(range, "count", angles->range.count);
        cJSON_AddBoolToObject(range, "endpoint", angles->range.endpoint);
        json_set(call->used, "angles", range);
    }
}

void report_centers(Call *call, const double *centers, int64_t count) {
    const cJSON *given = json_get(call->used, "center");
    if (!given) {
        json_set_number(call->used, "center", centers[0]);
    }
    json_set(call->result, "center",
             cJSON_IsArray(given) ? cJSON_CreateDoubleArray(centers, (int)count)
                                  : cJSON_CreateNumber(centers[0]));
}

void report_projector(Call *call, const ProjectorChoice *choice) {
    if (choice->kind) {
        json_set_text(call->result, "method", METHOD_NAMES[choice->kind->method]);
    }
    json_set_text(call->result, "precision", PRECISIONS[choice->in_halves]);
}
