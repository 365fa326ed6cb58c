// Fitting the polynomial that undoes beam hardening.
#pragma once

#include "lib/band/evidence.h"

typedef struct {
    double coefficients[FITTED_POWERS]; // of p, its square and its cube; the first is 1
    double doubt;                       // the standard error of the second, were it fitted alone
} HardeningFit;

// The band is aligned, and its largest value is 1. `is_whole` says that every view sees the whole
// sample.
bool hardening_fit(Device *device, const Band *band, bool is_whole, HardeningFit *fit,
                   const Monitor *monitor, Error *error);
