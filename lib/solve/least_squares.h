// Solvers of |Ax - b|^2 / 2 alone. With noisy data, stopping early is what regularises them.
#pragma once

#include "lib/solve/problem.h"

// x += C A'R (b - Ax), where R and C invert the sums of the rows' and the columns' magnitudes.
bool sirt_solve(const Problem *problem, Error *error);
// Conjugate gradients on the normal equations. It ignores `nonnegative`.
bool cgls_solve(const Problem *problem, Error *error);
// For either, beyond the data, x and the operator.
int64_t least_squares_bytes(Space domain, Space range);
