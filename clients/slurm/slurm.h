// A reconstruction in parts, as three Slurm jobs that each wait for the one before: the plan
// settles what all parts must share, an array job makes the parts that are missing, and the last
// joins them.
#pragma once

#include "clients/slurm/scheduler.h"
#include "lib/json/json.h"

// Submits the jobs, unless they are there already, and follows them.
bool slurm_run(const Options *options, const cJSON *op, const cJSON *body, Error *error);
// What those jobs run. The words are plan, part or join, and the ledger's folder.
bool slurm_step(const Options *options, Words words, Error *error);
