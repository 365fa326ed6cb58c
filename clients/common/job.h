// Running a job to its end. Each gives the job, whatever became of it; the caller deletes it.
#pragma once

#include "clients/common/connection.h"
#include "clients/common/progress.h"

// These two only start the job. The first waits a moment for its end, and the second does not.
cJSON *job_submit(Connection *connection, const char *op, const cJSON *body, Error *error);
cJSON *job_send(Connection *connection, const char *op, const cJSON *body, Error *error);
// Takes over the job. `progress` may be NULL. An interrupt cancels the job if it `is_ours`, and
// otherwise only ends the wait. The wait for a journaled job outlasts a restart of the daemon.
cJSON *job_follow(Connection *connection, cJSON *job, Progress *progress, bool is_ours,
                  Error *error);
// Both, for a job of our own.
cJSON *job_run(Connection *connection, const char *op, const cJSON *body, Progress *progress,
               Error *error);

// False with the job's error unless it is done. Takes NULL, and leaves the error alone then.
bool job_succeeded(const cJSON *job, Error *error);
