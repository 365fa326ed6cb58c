// sbatch, squeue and scancel. A ledger's jobs are known by a name that they share.
#pragma once

#include "clients/common/options.h"
#include "clients/slurm/ledger.h"

#define SLURM_STEP_FLAG "--slurm-step"

// Refuses the user's options for sbatch if they would undo ours.
bool scheduler_check_options(Words words, Error *error);
// Drops from this process's environment what would change the meaning of our calls to Slurm.
bool scheduler_prepare_environment(Error *error);
// Submits all the jobs, or none. `last` becomes the id of the one that joins the parts.
bool scheduler_submit(const Options *options, const Ledger *ledger, ShortText *last, Error *error);
// `last` becomes empty if no job is left.
bool scheduler_look(const Ledger *ledger, ShortText *last, bool *is_running, Error *error);
bool scheduler_cancel(const Ledger *ledger, Error *error);
