// What a job reads and writes, as lists of names, paths and globs. A folder stands for all the
// files in it. Two jobs keep their order if one writes what the other reads or writes.
#pragma once

#include "server/engine/call.h"
#include "server/jobs/order.h"

// The root folder without its slash.
#define EVERY_FILE ""

// Fills in the order's claims from its parameters.
void claims_list(const Op *op, const DataRoots *roots, JobOrder *order);
bool claims_have_a_file(const cJSON *claims);
// Whether one of the claims covers this one, or is covered by it.
bool claims_touch(const cJSON *claims, const char *claim);
bool claims_overlap(const cJSON *a, const cJSON *b);
bool claims_conflict(const JobOrder *a, const JobOrder *b);
