#include "clients/common/job.h"

#include "clients/common/process.h"
#include "clients/common/terminal.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <unistd.h>

#define SHORT_WAIT "?wait=0.2" // how long an interrupt may go unnoticed
#define SHORTEST_ROUND_S 0.15  // A daemon that is stopping answers a wait at once.
#define ROUND_WHILE_AWAY_S 0.5
#define RESTART_SECONDS 600

static bool is_under_way(const cJSON *job) {
    return json_is_text(job, "state", "queued") || json_is_text(job, "state", "running");
}

static cJSON *post(Connection *connection, const char *op, const char *query, const cJSON *body,
                   Error *error) {
    if (interrupted()) {
        error_set(error, ERROR_CANCELLED, "", "Interrupted.");
        return NULL;
    }
    Address address = address_of("/v1/ops/", op);
    address_append(&address, query, "");
    return connection_ask(connection, "POST", address.text, body, error);
}

cJSON *job_submit(Connection *connection, const char *op, const cJSON *body, Error *error) {
    return post(connection, op, SHORT_WAIT, body, error);
}

cJSON *job_send(Connection *connection, const char *op, const cJSON *body, Error *error) {
    return post(connection, op, "", body, error);
}

static double restart_seconds(void) {
    const char *text = getenv("TOMOD_RESTART_SECONDS");
    double seconds = 0;
    return text && parse_finite(text, &seconds) && seconds >= 0 ? seconds : RESTART_SECONDS;
}

// A daemon that has just come back may have more clients at its door than it lets in.
static bool means_away(const Error *error) {
    return error->code == ERROR_STOPPING || error->code == ERROR_DEVICE_LOST ||
           error->code == ERROR_TOO_MANY_CONNECTIONS;
}

// Decides whether to go on after a request about a journaled job has failed.
static bool bear_absence(const char *id, bool was_cancelling, double *away_since, Error *error) {
    if (!means_away(error)) {
        return error->code == ERROR_CANCELLED; // The caller sees the interrupt too.
    }
    if (was_cancelling) {
        return FAIL(error, ERROR_CANCELLED,
                    "The daemon is away, so the job %s is not cancelled. When the daemon is back, "
                    "stop the job with: tomo cancel %s",
                    id, id);
    }
    if (*away_since == 0) {
        *away_since = system_seconds();
        report_warning("The daemon is away. The job %s is in its journal, so tomo waits up to %g s "
                       "for it to come back.",
                       id, restart_seconds());
    }
    const Error cause = *error;
    return system_seconds() < *away_since + restart_seconds() ||
           FAIL(
               error, cause.code,
               "%.600s The daemon has been away for %g s. When it is back, the job goes on. Follow "
               "it with: tomo wait %s",
               cause.message, restart_seconds(), id);
}

static void rest_until(double seconds, bool heeds_interrupt) {
    while (system_seconds() < seconds && !(heeds_interrupt && interrupted())) {
        usleep(20000);
    }
}

// Takes over the job, and gives it as it is now. While the daemon is away, it stays as it was.
static cJSON *ask_again(Connection *connection, cJSON *job, bool cancels, double *away_since,
                        Progress *progress, Error *error) {
    const double start = system_seconds();
    const bool is_journaled = cJSON_IsTrue(json_get(job, "journaled"));
    Address address = address_of("/v1/jobs/", json_text(job, "id"));
    address_append(&address, SHORT_WAIT, "");
    cJSON *news = is_journaled && !cancels ? connection_poll(connection, address.text, error)
                                           : connection_ask(connection, cancels ? "DELETE" : "GET",
                                                            address.text, NULL, error);
    if (!news && is_journaled) {
        progress_end(progress);
        progress->first_fraction = 0; // The job will start again from the beginning.
        if (bear_absence(json_text(job, "id"), cancels, away_since, error)) {
            rest_until(start + ROUND_WHILE_AWAY_S, true);
            return job;
        }
    }
    cJSON_Delete(job);
    *away_since = 0;
    rest_until(is_under_way(news) ? start + SHORTEST_ROUND_S : 0, !cancels);
    return news;
}

cJSON *job_follow(Connection *connection, cJSON *job, Progress *progress, bool is_ours,
                  Error *error) {
    Progress unseen = {0};
    progress = progress ? progress : &unseen;
    double away_since = 0;
    while (is_under_way(job) && (is_ours || !interrupted())) {
        progress_show(progress,
                      interrupted()                          ? "cancelling"
                      : away_since > 0                       ? "daemon away"
                      : json_is_text(job, "state", "queued") ? "queued"
                                                             : json_text(job, "op"),
                      away_since > 0 ? 0 : json_number(job, "progress"));
        job = ask_again(connection, job, is_ours && interrupted(), &away_since, progress, error);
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
