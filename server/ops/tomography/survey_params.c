#include "server/ops/tomography/survey_params.h"

#include "lib/base/digest.h"
#include "server/params/lists.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// These are in the order of FluxMethod.
static const char *const FLUX_METHODS[] = {"none", "monitor", "air", "auto", NULL};
static const char *const SHIFT_WORDS[] = {"none", "auto", NULL};
static const char *const AUTO[] = {"auto", NULL};

static const Param PATCH_MEMBERS[] = {
    {"select", &TEXT_TYPE, .required = true,
     .help = "The rows and columns that see only air, as \"rows,columns\"."},
    {0},
};
static const ParamSet PATCH_SET = {{PATCH_MEMBERS}};

static bool check_flux(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsObject(value) ? params_check(&PATCH_SET, value, param->name, error)
                                 : CHOICE_TYPE.check(param, value, error);
}

static cJSON *flux_schema(const Param *param) {
    return ANY_OF(CHOICE_TYPE.schema(param), params_schema(&PATCH_SET));
}

static bool check_flag_or_auto(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsBool(value) || CHOICE_TYPE.check(param, value, error) ||
           refuse_value(param, value, "true, false or \"auto\"", error);
}

static cJSON *flag_or_auto_schema(const Param *param) {
    return ANY_OF(BOOLEAN_TYPE.schema(param), CHOICE_TYPE.schema(param));
}

static bool check_views(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsArray(value)
               ? check_list(param, value, &INTEGER_TYPE, 0, MOST_VIEWS, error)
               : CHOICE_TYPE.check(param, value, error) ||
                     refuse_value(param, value, "a list of views or \"auto\"", error);
}

static cJSON *views_schema(const Param *param) {
    return ANY_OF(list_schema(INTEGER_TYPE.schema(param), 0, MOST_VIEWS),
                  CHOICE_TYPE.schema(param));
}

static const ParamType FLUX_TYPE = {"flux", check_flux, flux_schema};
static const ParamType FLAG_OR_AUTO_TYPE = {"flag_or_auto", check_flag_or_auto,
                                            flag_or_auto_schema};
static const ParamType VIEWS_OR_AUTO_TYPE = {"list_or_auto", check_views, views_schema};

const Param SURVEY_PARAMS[] = {
    {"half_acquisition", &FLAG_OR_AUTO_TYPE, .choices = AUTO,
     .help = "Join the halves of a full turn, for slices up to twice as wide as the detector. "
             "\"auto\" goes by the file's flag, else by whether the sample crosses the edge near "
             "the axis. Default: \"auto\" for a file, else false."},
    {"tilt_deg", &NUMBER_OR_AUTO_TYPE, .least = -20, .most = 20,
     .help = "The axis is at the column center + tan(tilt) * (row - center_row), and the frames "
             "are turned to set it upright. Default: \"auto\" where a file's centre is searched "
             "for, else 0."},
    {"flux", &FLUX_TYPE, .choices = FLUX_METHODS,
     .help = "Make up for a beam that differs from the flats': by the file's exposure times and "
             "monitor, by the air at the detector's edges, or by the air in {\"select\": "
             "\"rows,columns\"}. \"auto\" takes the file's, and then the air if that is not at 1. "
             "Default: \"auto\" for a file, else none."},
    {"views", &TEXT_TYPE,
     .help = "The projections to use: \"start:stop:step\". Views that are given so are not checked "
             "against their angles. Default: all."},
    {"skip_views", &VIEWS_OR_AUTO_TYPE, .least = 0, .most = MOST_VIEWS, .choices = AUTO,
     .help = "The projections to leave out, counted from 0. \"auto\" finds those that are dark or "
             "blocked. Default: \"auto\" for a file, else []."},
    {"shifts", &SHIFTS_TYPE, .least = -LONGEST_SIDE, .most = LONGEST_SIDE, .choices = SHIFT_WORDS,
     .help = "For each projection, the [rows, columns] by which the sample stands displaced: a "
             "list, a source, \"none\", or \"auto\" to find them as align does. Default: the "
             "file's, and any sideways jitter that is found."},
    {"align_rows", &BOOLEAN_TYPE,
     .help = "Whether \"shifts\": \"auto\" and align also search along the axis. Give false for a "
             "sample that is even along it. Default: true."},
    {0},
};

static bool read_shifts(Call *call, ShiftSpec *spec, Error *error) {
    const cJSON *given = json_get(call->params, "shifts");
    spec->aligns_rows = !cJSON_IsFalse(json_get(call->params, "align_rows"));
    spec->is_given = given && !spec->is_auto;
    if (!spec->is_given || json_is_text(call->params, "shifts", "none")) {
        return true;
    }
    if (!cJSON_IsArray(given)) {
        Source source;
        if (!input_open(call, "shifts", &source, error) ||
            !source_expect(&source, 2, 2, "(view, 2)", error) ||
            ((source_shape(&source).dims[1] != 2 || source_shape(&source).dims[0] > MOST_VIEWS) &&
             !source_expect(&source, 0, 0, "(view, 2)", error))) {
            return false;
        }
        spec->count = box_count(&source.selection.box);
        return (spec->values = input_read_list(call, &source, error));
    }
    double *values = plan_allocate(&call->plan, list_length(given), 2 * sizeof *values, error);
    for (const cJSON *pair = given->child; values && pair; pair = pair->next, spec->count += 2) {
        if (list_length(pair) != 2) {
            return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "shifts",
                           "\"shifts\" must list a pair of [rows, columns] for each view.");
        }
        list_read(pair, values + spec->count);
    }
    return (spec->values = values);
}

static void settle_center_kind(ScanSpec *spec) {
    const bool is_open = spec->center.kind == CENTER_NOT_GIVEN;
    if (!spec->needs_axis && (is_open || spec->center.kind == CENTER_AUTO)) {
        // Binning and phase retrieval blur the views, so the centre is better found before them.
        spec->center_is_optional =
            spec->is_checked && !spec->has_matrix && (spec->binning > 1 || spec->retrieves_phase);
        spec->needs_axis = spec->only_warns = spec->center_is_optional;
        spec->center.kind = spec->center_is_optional ? CENTER_AUTO : CENTER_NOT_GIVEN;
    } else if (spec->sweep.has_ends) {
        spec->center = (CenterSpec){0};
    } else if (spec->keeps_to_rows ||
               (is_open && (spec->is_checked || spec->half_acquisition >= GIVEN_TRUE))) {
        spec->center = (CenterSpec){.kind = CENTER_AUTO};
    }
}

// Named arrays may be replaced, so only a job whose sources are all files can use an earlier
// survey.
static void offer_last_survey(const Call *call, ScanSpec *spec) {
    static const char *const UNSEEN[] = {"center", "tilt_deg", "slices", "output"};
    if (!spec->center.values || call->binding_count > 0) {
        return;
    }
    spec->keeps_survey = true;
    spec->survey_key = digest_bytes(DIGEST_START, call->op->name, strlen(call->op->name));
    JSON_EACH(param, call->request) {
        bool counts = true;
        for (size_t i = 0; i < COUNT_OF(UNSEEN); i++) {
            counts = counts && strcmp(param->string, UNSEEN[i]) != 0;
        }
        if (counts) {
            char *text = json_print(param);
            spec->keeps_survey = spec->keeps_survey && text;
            spec->survey_key =
                digest_bytes(spec->survey_key, param->string, strlen(param->string) + 1);
            spec->survey_key = digest_bytes(spec->survey_key, text, text ? strlen(text) + 1 : 0);
            free(text);
        }
    }
}

bool read_survey_spec(Call *call, ScanSpec *spec, Error *error) {
    const cJSON *params = call->params;
    const cJSON *half = json_get(params, "half_acquisition");
    const cJSON *flux = json_get(params, "flux");
    const cJSON *skipped = json_get(params, "skip_views");
    const bool surveys = spec->is_checked;
    if (cJSON_IsBool(half)) {
        spec->half_acquisition = cJSON_IsTrue(half) ? GIVEN_TRUE : GIVEN_FALSE;
    } else if (half || (surveys && spec->needs_axis && spec->half_acquisition == NOT_GIVEN)) {
        spec->half_acquisition = GIVEN_AUTO;
    }
    settle_center_kind(spec);
    offer_last_survey(call, spec);
    const bool finds_tilt = json_get(params, "tilt_deg") ||
                            (spec->center.kind == CENTER_AUTO && (surveys || spec->keeps_to_rows));
    spec->tilt_deg = param_number(params, "tilt_deg", finds_tilt && spec->needs_axis ? NAN : 0);
    if (spec->beam.vectors || (spec->beam.has_tilt && !json_get(params, "tilt_deg"))) {
        spec->tilt_deg = spec->beam.tilt_deg;
    }
    spec->flux_patch = json_text(flux, "select");
    spec->flux = spec->flux_patch ? FLUX_PATCH
                 : flux           ? (FluxMethod)param_choice(params, "flux", FLUX_METHODS)
                 : surveys        ? FLUX_AUTO
                                  : FLUX_NONE;
    spec->views = json_text(params, "views");
    spec->skips_bad_views = skipped ? cJSON_IsString(skipped) : surveys;
    return (!cJSON_IsArray(skipped) || (spec->skipped_views = list_to_numbers(
                                            &call->plan, skipped, &spec->skip_count, error))) &&
           read_shifts(call, &spec->shifts, error);
}

void report_findings(Call *call, const Scan *scan) {
    const ScanInfo *info = &scan->info;
    const Findings *found = info->found;
    if (isnan(scan->spec.tilt_deg)) {
        json_set_text(call->used, "tilt_deg", "auto");
    }
    if (isnan(scan->spec.tilt_deg) || found->tilt_deg != 0) {
        json_set_number(call->result, "tilt_deg", found->tilt_deg);
    }
    if (scan->spec.half_acquisition != NOT_GIVEN) {
        json_set(call->result, "half_acquisition", cJSON_CreateBool(found->is_half_acquisition));
    }
    if (found->jitter != 0) {
        json_set_number(call->result, "jitter", found->jitter);
    }
    if (found->is_aligned) {
        json_set_number(call->result, "shift_uncertainty", found->shift_uncertainty);
    }
    if (scan->spec.flux != FLUX_NONE) {
        const bool by_file =
            info->stated.gains && scan->spec.flux != FLUX_AIR && scan->spec.flux != FLUX_PATCH;
        json_set_text(call->result, "flux",
                      found->corrects_flux ? (by_file ? "monitor and air" : "air")
                      : by_file            ? "monitor"
                                           : "none");
    }
    if (scan->spec.skips_bad_views || scan->spec.skip_count > 0) {
        cJSON *skipped = cJSON_CreateArray();
        for (int64_t view = 0; view < info->views.count; view++) {
            if (found->is_skipped[view]) {
                cJSON_AddItemToArray(
                    skipped,
                    cJSON_CreateNumber((double)(info->views.start + view * info->views.step)));
            }
        }
        json_set(call->result, "skip_views", skipped);
    }
}
