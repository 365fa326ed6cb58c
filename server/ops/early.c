#include "server/ops/early.h"

#include "server/ops/array_params.h"

#define BRIEF_ELEMENTS (128 * MIB)

static void add_claims(const Call *call, const cJSON *value, cJSON *claims) {
    const char *file = json_text(value, "file");
    const char *name = cJSON_IsString(value) ? value->valuestring : json_text(value, "array");
    Path path;
    Error unused; // the job reports it
    if (file && path_resolve(call->service->options.roots, file, &path, &unused)) {
        path_drop_final_slashes(&path);
        cJSON_AddItemToArray(claims, cJSON_CreateString(path.text));
    } else if (name) {
        cJSON_AddItemToArray(claims, cJSON_CreateString(name));
    }
}

void early_list_claims(const Call *call, JobOrder *order) {
    order->reads = cJSON_CreateArray();
    order->writes = cJSON_CreateArray();
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&call->op->params, i)); i++) {
        const cJSON *value = json_get(order->params, param->name);
        if (param->type == &SINK_TYPE) {
            add_claims(call, value, order->writes);
            // Links can lead an earlier job to any file, and show only when that job opens them.
            order->keeps_turn = order->keeps_turn || json_get(value, "file");
        } else if (param->type == &SOURCE_TYPE || param->type == &ANGLES_TYPE) {
            add_claims(call, value, order->reads);
        } else if (param->type == &NAMED_SOURCES_TYPE || param->type == &SOURCES_TYPE) {
            JSON_EACH(member, value) {
                add_claims(call, member, order->reads);
            }
        }
    }
}

bool early_require(const Call *call, bool holds, Error *error) {
    if (holds || !call->report->is_early) {
        return true;
    }
    call->report->must_wait = true;
    return FAIL(error, ERROR_CANCELLED, "The job must wait for its turn.");
}

bool early_check_shape(const Call *call, const Shape *shape, Error *error) {
    int64_t longest = 1;
    int64_t second = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        second = max64(second, min64(longest, shape->dims[axis]));
        longest = max64(longest, shape->dims[axis]);
    }
    return early_require(
        call, shape_count(shape) <= min64(BRIEF_SLICES * longest * second, BRIEF_ELEMENTS), error);
}

bool early_check_file(const Call *call, const Reader *file, Error *error) {
    bool is_final = true;
    for (int i = 0; call->report->is_early && is_final && i < reader_files(file)->count; i++) {
        is_final = !jobs_passed_writer(call->service->jobs, reader_files(file)->items[i].path);
    }
    return early_require(call, is_final, error);
}

static bool names_a_file(const cJSON *value) {
    bool found = json_get(value, "file") != NULL;
    JSON_EACH(member, value) {
        found = found || json_get(member, "file");
    }
    return found;
}

void early_note_failure(const Call *call, const Error *error) {
    const bool blames_a_file =
        error->code == ERROR_NO_SUCH_FILE || error->code == ERROR_NO_SUCH_DATASET ||
        error->code == ERROR_UNREADABLE_FILE || names_a_file(json_get(call->params, error->field));
    Error unused;
    // The empty path is the root folder without its slash, and so stands for every file.
    early_require(
        call,
        !(call->report->is_early && blames_a_file && jobs_passed_writer(call->service->jobs, "")),
        &unused);
}
