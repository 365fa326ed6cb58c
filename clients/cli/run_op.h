#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

// Runs the op that the words describe, and reports it.
bool run_op(const Options *given, const cJSON *op, Words words, Error *error);
