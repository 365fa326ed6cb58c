// What is settled once for all parts. A plan has the `params` to send, the dry run's `result` and
// `warnings`, the `first_slice` and `slice_step` that the user picked, and for an output of
// integers its `range`.
#pragma once

#include "clients/common/connection.h"
#include "clients/slurm/ledger.h"

// Writes the plan, or checks that the one there still holds.
bool plan_make(Connection *connection, const Ledger *ledger, Error *error);
// Fails unless the job read the files that the plan was made from.
bool plan_check_inputs(const Ledger *ledger, const cJSON *plan, const cJSON *job, Error *error);

typedef struct {
    Range own;  // of the volume's slices
    Range made; // with those round them that the op needs
} Share;

Share plan_share(const Ledger *ledger, const cJSON *plan, int64_t part);
// Gives some of the output's slices as the op's "slices" counts them.
ShortText plan_slices(const cJSON *plan, Range slices);
