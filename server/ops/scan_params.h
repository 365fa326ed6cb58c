// The scan parameters: what every op takes that works straight from raw projections.
#pragma once

#include "server/params/params.h"

extern const Param SCAN_PARAMS[];
extern const char *const STRIPE_METHODS[]; // in the order of StripeMethod

typedef enum { FLATS_AS_TIMED, FLATS_MEAN, FLATS_AT_ENDS } FlatTiming;
extern const char *const FLAT_TIMINGS[];
