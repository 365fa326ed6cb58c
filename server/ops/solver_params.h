// What the ops that iterate share: parameters, the rerun of slabs that disagree, and the report of
// a solve.
#pragma once

#include "lib/pipeline/seams.h"
#include "lib/solve/problem.h"
#include "server/ops/call.h"
#include "server/params/types.h"

#define ITERATIONS_PARAM(most_by_default)                                                          \
    {                                                                                              \
        "iterations", &INTEGER_TYPE, .fallback = (most_by_default), .least = 1, .most = 100000,    \
                                     .help = "The most iterations to run."                         \
    }

extern const Param ISOTROPIC_PARAM[], ALPHA_PARAM[];

// Call it after each run over the slabs. If they disagreed, it discards the output and the history
// of `iterations` values, and gives true: run them again with a wider halo.
bool discard_if_slabs_disagree(Call *call, SeamCheck *seams, History *history, int64_t iterations);

// Sets `iterations`, `converged` and `history` in the result.
void report_history(Call *call, const History *history, bool should_converge);
