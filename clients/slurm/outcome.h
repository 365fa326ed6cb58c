// What came of a ledger's jobs, once Slurm has none left.
#pragma once

#include "clients/slurm/ledger.h"

// The whole run as one job, with the plan's result and every step's warnings; the caller deletes
// it. NULL with the first step's error if there is no output.
cJSON *outcome_read(const Ledger *ledger, Error *error);
// The warnings of the plan and of every part, for the joined file to keep. The caller deletes them.
cJSON *outcome_warnings(const Ledger *ledger, const cJSON *plan);
// Removes what tells of an earlier attempt, but not its parts or its plan.
void outcome_forget(const Ledger *ledger);
