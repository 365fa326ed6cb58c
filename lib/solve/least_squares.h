// Solvers that minimise |Ax - b|^2 / 2, where x is the image, A the operator, A' its transpose and
// b the data. With noisy data, only stopping early regularises the result.
#pragma once

#include "lib/solve/problem.h"

// SIRT repeats x += C A'R (b - Ax). R and C are diagonal: the inverses of the sums of the absolute
// values in A's rows and in A's columns.
bool sirt_solve(const Problem *problem, Error *error);
// CGLS is conjugate gradients on A'A x = A'b. With r = b - Ax the residual, g the negative gradient
// and d the search direction, it repeats
//
//   g = A'r
//   d = g + (|g|^2 / |previous g|^2) d
//   x += alpha d  and  r -= alpha A d,  with alpha = (d . g) / |A d|^2
//
// It ignores `nonnegative`.
bool cgls_solve(const Problem *problem, Error *error);
// The memory that either solver needs besides the data, x and the operator.
int64_t least_squares_bytes(Space domain, Space range);
