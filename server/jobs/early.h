// Whether a job may run early, in a pause of a longer one. It may if it works on a slice or a few,
// writes no file, and if its result is what it would be in its turn.
#pragma once

#include "server/jobs/service.h"

// Fills in what the order reads and writes, from its parameters.
void early_list_claims(const Op *op, const DataRoots *roots, JobOrder *order);
// Call this once an early job has made its plan, and again if it fails. `error` is NULL before
// that.
bool early_job_must_wait(Jobs *jobs, const Call *call, const Error *error);
