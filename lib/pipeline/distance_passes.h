// The exact Euclidean distance from each nonzero element to the nearest zero.
#pragma once

#include "lib/pipeline/plan.h"

// Adds the passes from a source (y, x) or (z, y, x) to the job's output. `sampling` is the size of
// an element along z, y and x.
bool distance_plan(Plan *plan, const Source *mask, const double sampling[3], Error *error);
