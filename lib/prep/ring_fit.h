// From the slopes round a slice's circles to the stripes that would cause them, for one row.
#pragma once

#include "lib/prep/spokes.h"

typedef struct RingFit RingFit;

// Room for fitting rows of this width, one after the other. `caution` is a factor on the
// variance of the slopes. free() it.
RingFit *ring_fit_new(const Spokes *spokes, int64_t width, double caution, Error *error);
// `removed` are the stripes that the scan was rid of before `circles` were measured. They grow by
// the `change` that is found. No row counts as fainter than `least_level`.
void ring_fit(RingFit *self, const Circle *circles, double center, double least_level,
              cl_float4 *removed, cl_float4 *change);
