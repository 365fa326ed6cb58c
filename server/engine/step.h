// Running one op within the job of another.
#pragma once

#include "server/engine/call.h"

// Runs another op as a step of the call, with its parameters, but without outputs. The step's
// `state` starts as the given one. `trail`, unless NULL, gets a digest of the sizes and times of
// all the files that the step has looked at.
bool step_run(Call *call, const Op *op, void *state, uint64_t *trail, Error *error);
