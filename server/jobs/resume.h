// Taking up the journal's jobs after a restart.
#pragma once

#include "server/jobs/service.h"

// Call this once, before the queue begins.
bool resume_jobs(Service *service, Error *error);
