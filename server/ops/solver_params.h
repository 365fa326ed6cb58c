// What the ops that iterate share: parameters, and the report of a solve.
#pragma once

#include "lib/solve/problem.h"
#include "server/engine/call.h"
#include "server/params/types.h"

#define ITERATIONS_PARAM(most_by_default)                                                          \
    {                                                                                              \
        "iterations", &INTEGER_TYPE, .fallback = (most_by_default), .least = 1, .most = 100000,    \
                                     .help = "The most iterations to run."                         \
    }

extern const Param ISOTROPIC_PARAM[], ALPHA_PARAM[];

// Sets `iterations`, `converged` and `history` in the result.
void report_history(Call *call, const History *history);
