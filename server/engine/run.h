// Running a call's plan.
#pragma once

#include "server/engine/call.h"

// Checks the outputs, and has the op make its plan. The members that last for one run must be set.
bool call_plan(Call *call, Error *error);
// Runs the passes. Fails if an input file has changed meanwhile. The caller commits the outputs.
bool call_run(Call *call, Error *error);
// Frees all that the run has opened, and returns the warnings as a JSON list.
cJSON *call_end(Call *call);
