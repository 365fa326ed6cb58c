// Passes over an input that only measure it.
#pragma once

#include "lib/measure/moments.h"
#include "server/ops/stream.h"

// Gets each slab as plain tensors; `others` is NULL without a second input.
typedef bool (*Measurer)(void *state, const Tensor *values, const Tensor *others, Error *error);

// `inputs` are one or two of one shape, with an axis or more.
bool measure_inputs(Call *call, const Input *inputs, int count, Measurer measure, void *state,
                    Monitor monitor, Error *error);
bool measure_moments(Call *call, const Input *inputs, int count, Moments *moments, Monitor monitor,
                     Error *error);
