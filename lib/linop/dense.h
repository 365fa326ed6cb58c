// A dense matrix as an operator on single vectors.
#pragma once

#include "lib/linop/linop.h"
#include "lib/linop/runs.h"

// Each run of `columns` is a column. The operator is fast if they are no more than their length.
// The buffer must outlive it, and it has no `magnitudes`.
Linop *dense_operator_new(const Buffer *columns, Runs runs, Error *error);
