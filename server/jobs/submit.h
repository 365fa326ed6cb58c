// From a request to a job.
#pragma once

#include "server/jobs/service.h"

// Checks the parameters, settles what the names of arrays mean, and queues the job.
bool submit_op(Service *service, const Op *op, const cJSON *given, JobId *id, Error *error);
// Queues a job from before a restart under its id, unless its request has come to mean something
// else. `entry` is from journal_read.
bool resubmit_op(Service *service, const Op *op, const cJSON *entry, JobId id, Error *error);
