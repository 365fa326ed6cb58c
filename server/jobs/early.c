#include "server/jobs/early.h"

#include "server/params/places.h"

static void add_claims(const DataRoots *roots, const cJSON *value, cJSON *claims) {
    const char *file = json_text(value, "file");
    const char *name = cJSON_IsString(value) ? value->valuestring : json_text(value, "array");
    Path path;
    Error unused; // the job reports it
    if (file && path_resolve(roots, file, &path, &unused)) {
        path_drop_final_slashes(&path);
        cJSON_AddItemToArray(claims, cJSON_CreateString(path.text));
    } else if (name) {
        cJSON_AddItemToArray(claims, cJSON_CreateString(name));
    }
}

void early_list_claims(const Op *op, const DataRoots *roots, JobOrder *order) {
    order->reads = cJSON_CreateArray();
    order->writes = cJSON_CreateArray();
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&op->params, i)); i++) {
        const cJSON *value = json_get(order->params, param->name);
        if (param->type == &SINK_TYPE) {
            add_claims(roots, value, order->writes);
            // Links can lead an earlier job to any file, and show only when that job opens them.
            order->keeps_turn = order->keeps_turn || json_get(value, "file");
        } else if (takes_a_source(param->type)) {
            add_claims(roots, value, order->reads);
        } else if (param->type == &NAMED_SOURCES_TYPE || param->type == &SOURCES_TYPE) {
            JSON_EACH(member, value) {
                add_claims(roots, member, order->reads);
            }
        }
    }
}

static bool names_a_file(const cJSON *value) {
    bool found = json_get(value, "file") != NULL;
    JSON_EACH(member, value) {
        found = found || json_get(member, "file");
    }
    return found;
}

bool early_job_must_wait(Jobs *jobs, const Call *call, const Error *error) {
    // Links and virtual sources can lead to files that no parameter names.
    bool must_wait = call->is_long;
    for (int i = 0; i < call->plan.file_count; i++) {
        const Stamps *files = reader_files(call->plan.files[i]);
        for (int k = 0; !must_wait && k < files->count; k++) {
            must_wait = jobs_passed_writer(jobs, files->items[k].path);
        }
    }
    // An earlier job may yet make or replace a file that is at fault. The empty path is the root
    // folder without its slash, and so stands for every file.
    const bool blames_a_file =
        error && (error->code == ERROR_NO_SUCH_FILE || error->code == ERROR_NO_SUCH_DATASET ||
                  error->code == ERROR_UNREADABLE_FILE ||
                  names_a_file(json_get(call->params, error->field)));
    return must_wait || (blames_a_file && jobs_passed_writer(jobs, ""));
}
