#include "clients/slurm/findings.h"

#include "lib/base/numbers.h"

// The daemon reports a depth only for such a beam.
bool findings_cross_slices(const cJSON *job) {
    return json_get(json_get(job, "params"), "depth") != NULL;
}

const char *findings_beam_name(const cJSON *job) {
    const cJSON *params = json_get(job, "params");
    const cJSON *cone = json_get(params, "cone");
    return json_get(params, "vectors")                             ? "a beam of vectors"
           : json_get(json_get(job, "result"), "laminography_deg") ? "laminography"
           : cJSON_IsObject(cone)                                  ? "a cone beam"
                                  : "a beam with its own depth, center_row or voxel size";
}

static void pin_if_open(cJSON *params, const cJSON *result, const char *name) {
    if (json_get(result, name) && (!json_get(params, name) || json_is_text(params, name, "auto"))) {
        json_set(params, name, cJSON_Duplicate(json_get(result, name), true));
    }
}

static void pin_survey(cJSON *params, const cJSON *job) {
    const cJSON *result = json_get(job, "result");
    pin_if_open(params, result, "skip_views");
    // A part that knew the hardening would align other views than the plan did.
    if (!json_is_text(params, "shifts", "auto")) {
        pin_if_open(params, result, "beam_hardening");
    }
    // With a cone, false would also stop an axis that is off the middle from using the far side.
    if (cJSON_IsTrue(json_get(result, "half_acquisition")) || !findings_cross_slices(job)) {
        pin_if_open(params, result, "half_acquisition");
    }
    // "air" would correct every view, whereas "auto" corrects only what is significant.
    if (json_is_text(result, "flux", "none") || json_is_text(result, "flux", "monitor")) {
        pin_if_open(params, result, "flux");
    }
}

cJSON *findings_pin(const cJSON *given, const cJSON *job) {
    cJSON *params = cJSON_Duplicate(given, true);
    JSON_EACH(used, json_get(job, "params")) {
        const cJSON *found = json_get(json_get(job, "result"), used->string);
        if (json_is_text(json_get(job, "params"), used->string, "auto") && cJSON_IsNumber(found)) {
            json_set(params, used->string, cJSON_Duplicate(found, true));
        } else if (!json_get(given, used->string) && !cJSON_IsNull(used) && !cJSON_IsObject(used)) {
            json_set(params, used->string, cJSON_Duplicate(used, true));
        }
    }
    pin_survey(params, job);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "dry_run");
    return params;
}

bool findings_check(const cJSON *plan, const cJSON *part, Error *error) {
    static const char *const FOUND_AGAIN[] = {"half_acquisition", "flux"};
    for (size_t i = 0; i < COUNT_OF(FOUND_AGAIN); i++) {
        const char *name = FOUND_AGAIN[i];
        const cJSON *own = json_get(json_get(part, "result"), name);
        if (own && !cJSON_Compare(own, json_get(json_get(plan, "result"), name), true)) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, name,
                           "The plan and a part judged \"%s\" differently from the data, so the "
                           "parts may not fit together. Give --%s.",
                           name, name);
        }
    }
    return true;
}
