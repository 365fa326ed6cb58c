// Linear algebra in float64 on the host, for matrices of up to some hundred rows.
#pragma once

#include "lib/base/monitor.h"

#include <stdint.h>

// Solves a x = b in place of `b`, and destroys `a`. False if `a` is singular.
bool small_solve(double *a, double *b, int count);

// The singular values of a square matrix, largest first, by Hestenes's rotations. `columns` holds
// the matrix column by column, and becomes the left vectors, one after the other. `right` likewise
// gets the right ones. Both sets are orthonormal even if the matrix is singular.
bool small_svd(double *columns, double *right, double *values, int64_t count,
               const Monitor *monitor, Error *error);
