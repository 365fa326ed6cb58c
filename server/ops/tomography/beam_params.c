#include "server/ops/tomography/beam_params.h"

#include "server/engine/description_json.h"

#include <inttypes.h>
#include <math.h>

static const char *const AUTO[] = {"auto", NULL};
static const char *const NONE[] = {"none", NULL};

#define LENGTH_BOUNDS .least = 1e-9, .most = 1e12

static const Param CONE_MEMBERS[] = {
    {"source_axis_mm", &NUMBER_TYPE, LENGTH_BOUNDS,
     .help = "From the source to the rotation axis."},
    {"source_detector_mm", &NUMBER_TYPE, LENGTH_BOUNDS, .help = "From the source to the detector."},
    {"pixel_mm", &NUMBER_TYPE, LENGTH_BOUNDS,
     .help = "From one column to the next, on the detector and before \"binning\"."},
    {"rise_mm", &NUMBER_TYPE, .least = -1e12, .most = 1e12,
     .help = "For a helix, how far the source moves along z in a turn. Default: 0."},
    {0},
};
static const ParamSet CONE_SET = {{CONE_MEMBERS}};

static bool check_cone(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsObject(value) ? params_check(&CONE_SET, value, param->name, error)
                                 : CHOICE_TYPE.check(param, value, error) ||
                                       refuse_value(param, value,
                                                    "{\"source_axis_mm\", \"source_detector_mm\", "
                                                    "\"pixel_mm\", \"rise_mm\"} or \"none\"",
                                                    error);
}

static cJSON *cone_schema(const Param *param) {
    return ANY_OF(params_schema(&CONE_SET), CHOICE_TYPE.schema(param));
}

static bool check_direction(const Param *param, const cJSON *value, Error *error) {
    return (cJSON_IsNumber(value) ? fabs(value->valuedouble) == 1
                                  : param->choices && CHOICE_TYPE.check(param, value, error)) ||
           refuse_value(param, value, param->choices ? "1, -1 or \"auto\"" : "1 or -1", error);
}

static cJSON *direction_schema(const Param *param) {
    cJSON *schema = INTEGER_TYPE.schema(param);
    json_set(schema, "enum", cJSON_CreateIntArray((int[]){1, -1}, 2));
    return param->choices ? ANY_OF(schema, CHOICE_TYPE.schema(param)) : schema;
}

static const ParamType CONE_TYPE = {"cone", check_cone, cone_schema};
static const ParamType DIRECTION_TYPE = {"direction", check_direction, direction_schema};

#define CONE_PARAM                                                                                 \
    {                                                                                              \
        "cone", &CONE_TYPE,                                                                        \
            .choices = NONE,                                                                       \
            .help = "A cone beam, or a fan for one row: {\"source_axis_mm\", "                     \
                    "\"source_detector_mm\", \"pixel_mm\", \"rise_mm\"}, or \"none\". Default, "   \
                    "for each member: what the input or its file states."                          \
    }
#define CENTER_ROW_PARAM                                                                           \
    {                                                                                              \
        "center_row", &NUMBER_TYPE,                                                                \
            .least = -FARTHEST_CENTER, .most = FARTHEST_CENTER,                                    \
            .help = "The row that the volume's middle projects to, before binning. Default: what " \
                    "the input or its file states, else the middle row."                           \
    }
#define LAMINOGRAPHY_BOUNDS .least = -MOST_LAMINOGRAPHY_DEG, .most = MOST_LAMINOGRAPHY_DEG

const Param BEAM_PARAMS[] = {
    CONE_PARAM,
    CENTER_ROW_PARAM,
    {"laminography_deg", &NUMBER_OR_AUTO_TYPE, LAMINOGRAPHY_BOUNDS,
     .help = "How far the axis leans towards the beam, or \"auto\". Default: what the input "
             "remembers, else 0."},
    {"direction", &DIRECTION_TYPE, .least = -1, .most = 1, .choices = AUTO,
     .help = "A factor on the angles: 1, -1 or \"auto\". Default: \"auto\" for a cone whose centre "
             "is searched for or which its file states, else 1."},
    {0},
};

const Param GIVEN_BEAM_PARAMS[] = {
    CONE_PARAM,
    CENTER_ROW_PARAM,
    {"tilt_deg", &NUMBER_TYPE, .least = -20, .most = 20,
     .help = "The axis is at the column center + tan(tilt) * (row - center_row). Default: 0."},
    {"laminography_deg", &NUMBER_TYPE, LAMINOGRAPHY_BOUNDS,
     .help = "How far the axis leans towards the beam. Default: 0."},
    {"direction", &DIRECTION_TYPE, .least = -1, .most = 1,
     .help = "A factor on the angles: 1 or -1. Default: 1."},
    {0},
};

const Param VOXEL_PARAM[] = {
    {"voxel_size_um", &NUMBER_TYPE, .least = 1e-6, .most = 1e9,
     .help = "The side of a voxel in micrometres. Default: a binned detector pixel as it is seen "
             "at the axis."},
    {0},
};

const Param DEPTH_PARAM[] = {
    {"depth", &INTEGER_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "The slices in the volume. Default: the detector's binned rows, plus the travel of a "
             "helix."},
    {0},
};

const Param VECTORS_PARAM[] = {
    {"vectors", &SOURCE_TYPE,
     .help = "Any cone beam, as (views, 12) in voxels like ASTRA's cone_vec: the source, the "
             "detector's middle, and the steps to the next column and the next row. It replaces "
             "the angles and all else that describes the beam."},
    {0},
};

static bool read_vectors(Call *call, BeamSpec *spec, Error *error) {
    static const char *const REPLACED[] = {"angles",     "center",       "cone",
                                           "center_row", "tilt_deg",     "laminography_deg",
                                           "direction",  "voxel_size_um"};
    Source source;
    if (!input_open(call, "vectors", &source, error) ||
        !source_expect(&source, 2, 2, "(views, 12)", error)) {
        return false;
    }
    const Shape shape = source_shape(&source);
    if (shape.dims[1] != VECTOR_NUMBERS || shape.dims[0] > MOST_VIEWS) {
        return FAIL_AT(
            error, ERROR_SHAPE_MISMATCH, "vectors",
            "\"vectors\" has the shape %s, and must have 12 numbers for each of at most %d views.",
            shape_text(&shape).text, MOST_VIEWS);
    }
    for (size_t i = 0; i < COUNT_OF(REPLACED); i++) {
        if (json_get(call->params, REPLACED[i])) {
            CALL_WARN(call, "\"vectors\" is the whole geometry, so \"%s\" was not used.",
                      REPLACED[i]);
        }
    }
    *spec = (BeamSpec){.is_parallel = true,
                       .center_row = NAN,
                       .depth = spec->depth,
                       .vector_count = shape.dims[0]};
    return (spec->vectors = input_read_list(call, &source, error));
}

static double remembered(bool is_known, double value) {
    return is_known ? value : NAN;
}

bool read_beam_spec(Call *call, const ScanFacts *known, BeamSpec *spec, Error *error) {
    const cJSON *params = call->params;
    const cJSON *cone = json_get(params, "cone");
    const BeamFacts *facts = &known->beam;
    const bool had_cone = is_cone(facts->cone) && !cJSON_IsString(cone);
    *spec = (BeamSpec){
        .is_parallel = cJSON_IsString(cone),
        .has_cone = had_cone || cJSON_IsObject(cone),
        .cone = {param_number(cone, "source_axis_mm",
                              remembered(had_cone, facts->cone.source_axis_mm)),
                 param_number(cone, "source_detector_mm",
                              remembered(had_cone, facts->cone.source_detector_mm)),
                 param_number(cone, "pixel_mm", remembered(had_cone, facts->cone.pixel_mm)),
                 param_number(cone, "rise_mm", remembered(had_cone, facts->cone.rise_mm))},
        .center_row = param_number(
            params, "center_row",
            remembered(facts->has_center_row && !cJSON_IsString(cone), facts->center_row)),
        .has_tilt = json_get(params, "tilt_deg") || facts->tilt_deg != 0,
        .tilt_deg = param_number(params, "tilt_deg", facts->tilt_deg),
        .laminography_deg =
            param_number(params, "laminography_deg",
                         json_get(params, "laminography_deg") ? NAN : facts->laminography_deg),
        .direction = (int)param_integer(
            params, "direction", json_get(params, "direction") ? DIRECTION_AUTO : facts->direction),
        .voxel_um = param_number(params, "voxel_size_um", 0),
        .depth = param_integer(params, "depth", 0)};
    if (json_get(params, "vectors")) {
        return read_vectors(call, spec, error);
    }
    return !(known->lost & LOST_BEAM) || cone || json_get(params, "matrix") ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "cone",
                   "The input was made with \"vectors\", or of a scan whose beam a job could not "
                   "keep. Give \"vectors\" or \"cone\", which may be \"none\".");
}

bool aim_given_beam(Call *call, const BeamSpec *spec, Geometry *geometry, BeamFacts *facts,
                    Error *error) {
    const double row =
        isnan(spec->center_row) ? (double)(geometry->height - 1) / 2 : spec->center_row;
    BeamSetup setup = {spec->has_cone ? spec->cone : (Cone){0},
                       geometry->centers ? geometry->centers[0] : 0,
                       row,
                       spec->tilt_deg,
                       spec->laminography_deg,
                       spec->direction ? spec->direction : 1,
                       NAN,
                       1,
                       spec->voxel_um,
                       1,
                       1,
                       .vectors = spec->vectors};
    setup.cone.rise_mm = isnan(setup.cone.rise_mm) ? 0 : setup.cone.rise_mm;
    *facts = (BeamFacts){setup.cone,
                         .direction = setup.direction < 0 || spec->has_cone ? setup.direction : 0};
    ViewRays *rays =
        plan_allocate(&call->plan, geometry->view_count, sizeof *rays + sizeof(double), error);
    double *angles = rays ? (double *)(rays + geometry->view_count) : NULL;
    if (!rays || (spec->has_cone && !cone_check(setup.cone, error))) {
        return false;
    }
    if (!spec->vectors && !spec->has_cone && spec->tilt_deg == 0 && spec->laminography_deg == 0 &&
        spec->voxel_um == 0 && isnan(spec->center_row) &&
        (geometry->nz == 0 || geometry->nz == geometry->height)) {
        for (int64_t view = 0; view < geometry->view_count; view++) {
            angles[view] = setup.direction * geometry->angles[view];
        }
        geometry->angles = angles;
        geometry->nz = geometry->height;
        return true;
    }
    if (spec->vectors
            ? spec->vector_count != geometry->view_count
            : series_collapsed(series_of(geometry->centers, geometry->height)).count > 1) {
        return spec->vectors ? FAIL_AT(error, ERROR_SHAPE_MISMATCH, "vectors",
                                       "There are %" PRId64 " rows of \"vectors\" for %" PRId64
                                       " views. Give one for each view.",
                                       spec->vector_count, geometry->view_count)
                             : FAIL_AT(error, ERROR_INVALID_VALUE, "center",
                                       "This beam takes one centre, and not one for each row. Give "
                                       "that of \"center_row\", and \"tilt_deg\".");
    }
    *facts = (BeamFacts){setup.cone,     !spec->vectors,         row,
                         spec->tilt_deg, spec->laminography_deg, facts->direction};
    return beam_aim(&setup, geometry, rays, angles, error) && beam_check_volume(geometry, error) &&
           check_method(call, geometry, error);
}

bool check_method(const Call *call, const Geometry *geometry, Error *error) {
    return !geometry->rays || !json_is_text(call->params, "method", "fourier") ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "method",
                   "The Fourier method is for a parallel beam whose rows are slices. Leave "
                   "\"method\" out.");
}

void report_beam(Call *call, const Scan *scan) {
    const ScanBeam *beam = &scan->info.beam;
    const Findings *found = scan->info.found;
    if (is_cone(beam->setup.cone)) {
        json_set(call->used, "cone", cone_to_json(beam->setup.cone));
    }
    if (beam->finds_direction) {
        json_set_text(call->used, "direction", "auto");
    }
    if (json_get(call->params, "direction") || (beam->has_rays && scan->spec.needs_axis)) {
        json_set_integer(call->result, "direction", found->direction);
    }
    if (!beam->has_rays || scan->spec.beam.vectors) {
        return;
    }
    json_set_number(call->used, "center_row", beam->setup.center_row);
    if (scan->spec.beam.laminography_deg != 0) {
        json_set_number(call->result, "laminography_deg", found->laminography_deg);
    }
}
