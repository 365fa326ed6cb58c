#include "clients/common/job.h"

#include "clients/common/process.h"

#define SHORT_WAIT "?wait=0.2" // how long an interrupt may go unnoticed

static bool is_under_way(const cJSON *job) {
    return json_is_text(job, "state", "queued") || json_is_text(job, "state", "running");
}

cJSON *job_submit(Connection *connection, const char *op, const cJSON *body, Error *error) {
    if (interrupted()) {
        error_set(error, ERROR_CANCELLED, "", "Interrupted.");
        return NULL;
    }
    Address address = address_of("/v1/ops/", op);
    address_append(&address, SHORT_WAIT, "");
    return connection_ask(connection, "POST", address.text, body, error);
}

cJSON *job_follow(Connection *connection, cJSON *job, Progress *progress, bool is_ours,
                  Error *error) {
    Progress unseen = {0};
    progress = progress ? progress : &unseen;
    while (is_under_way(job) && (is_ours || !interrupted())) {
        progress_show(progress,
                      interrupted()                          ? "cancelling"
                      : json_is_text(job, "state", "queued") ? "queued"
                                                             : json_text(job, "op"),
                      json_number(job, "progress"));
        Address address = address_of("/v1/jobs/", json_text(job, "id"));
        address_append(&address, SHORT_WAIT, "");
        cJSON_Delete(job);
        job = connection_ask(connection, is_ours && interrupted() ? "DELETE" : "GET", address.text,
                             NULL, error);
    }
    progress_end(progress);
    return job;
}

cJSON *job_run(Connection *connection, const char *op, const cJSON *body, Progress *progress,
               Error *error) {
    return job_follow(connection, job_submit(connection, op, body, error), progress, true, error);
}

bool job_succeeded(const cJSON *job, Error *error) {
    if (!job || json_is_text(job, "state", "done")) {
        return job != NULL;
    }
    if (json_is_text(job, "state", "failed")) {
        return error_from_json(job, error);
    }
    return FAIL(error, ERROR_CANCELLED,
                is_under_way(job) ? "The job %s goes on."
                                  : "The job %s was cancelled, and left no output.",
                json_text(job, "id"));
}
