// The polynomial that undoes beam hardening.
#pragma once

#include "lib/device/tensor.h"

#define MOST_HARDENING_POWERS 8

// A line integral p becomes the sum of coefficients[k] * p^(k + 1). Without any, it stays.
typedef struct {
    int count;
    double coefficients[MOST_HARDENING_POWERS];
} Hardening;

// `scan` is float32 (view, row, column), and is changed in place.
bool hardening_undo(const Hardening *hardening, const Tensor *scan, Error *error);
