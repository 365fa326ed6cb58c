// The largest singular values of an operator, and their vectors.
#pragma once

#include "lib/base/monitor.h"
#include "lib/linop/linop.h"

#define MOST_SINGULAR_VALUES 512

// The caller sets the first two members, and frees the buffers.
typedef struct {
    int64_t rank;         // at most the smaller of the operator's two sizes
    double *values;       // has room for `rank`, and gets them largest first
    Buffer *left, *right; // `rank` unit vectors each, one after the other
    bool has_converged;
} Svd;

// The operator's spaces have one slice. Fails with ERROR_INVALID_VALUE if its products are not
// finite.
bool svd_solve(Device *device, Linop *linop, Svd *svd, const Monitor *monitor, Error *error);
