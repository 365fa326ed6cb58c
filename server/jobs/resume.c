#include "server/jobs/resume.h"

#include "lib/file/temporary.h"
#include "server/jobs/submit.h"
#include "server/ops/table.h"

#include <string.h>

#define MOST_CRASHES 2

// The hidden file of a killed job is in its output, or in the deepest folder above it that existed.
static void clear_leftovers(const DataRoots *roots, const cJSON *entry) {
    JSON_EACH(written, json_get(json_get(entry, "meaning"), "writes")) {
        const char *text = cJSON_GetStringValue(written);
        Path path = {""};
        text_append(path.text, sizeof path.text, "%s", text ? text : "");
        for (Path real; path.text[0] == '/' && path.text[1] &&
                        path_resolve(roots, path.text, &real, &(Error){0});
             path = path_folder(path.text)) {
            temporaries_clear(&real);
        }
    }
}

static bool resume_job(Service *service, const cJSON *entry, Error *error) {
    JobId id = {""};
    text_append(id.text, sizeof id.text, "%s", json_text(entry, "id"));
    if (json_get(entry, "record")) {
        return jobs_add_record(service->jobs, id, cJSON_Duplicate(json_get(entry, "record"), true),
                               error);
    }
    const double crashes = json_number(entry, "crashes");
    if (crashes > 0) {
        clear_leftovers(service->options.roots, entry);
    }
    Error cause;
    const Op *op = op_find(json_text(entry, "op"), &cause);
    if (op && crashes >= MOST_CRASHES) {
        error_set(&cause, ERROR_CRASHED, "",
                  "The daemon died twice while this job ran, so the job may be the cause, and is "
                  "not run again. See the daemon's log before you send it again.");
    } else if (op && resubmit_op(service, op, entry, id, &cause)) {
        return true;
    }
    const cJSON *request = json_get(entry, "request");
    return jobs_add_failed(service->jobs,
                           &(JobOrder){id, json_text(entry, "op"), cJSON_Duplicate(request, true),
                                       .request = cJSON_Duplicate(request, true)},
                           &cause, error);
}

bool resume_jobs(Service *service, Error *error) {
    cJSON *entries = journal_read(service->journal, error);
    bool ok = entries != NULL;
    JSON_EACH(entry, entries) {
        ok = ok && resume_job(service, entry, error);
    }
    cJSON_Delete(entries);
    return ok;
}
