// Passes that only measure their sources.
#pragma once

#include "lib/measure/moments.h"
#include "lib/pipeline/plan.h"

// Gets each slab as plain tensors. `others` is NULL without a second source.
typedef bool (*Measurer)(void *state, const Tensor *values, const Tensor *others, Error *error);

// `sources` are one or two of one shape, with an axis or more.
Pass *plan_add_measuring(Plan *plan, const Source *sources, int count, Measurer measure,
                         void *state, Error *error);
// `moments` starts zeroed.
Pass *plan_add_moments(Plan *plan, const Source *sources, int count, Moments *moments,
                       Error *error);
