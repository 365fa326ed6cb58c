// Each view's share of the half turn, so that any list of angles gives the right grey values.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

// Views of one direction share it equally. A gap of over 10 degrees and three usual steps is a
// missing wedge and adds nothing, so the weights then sum to less than pi; but not the gaps
// between tight clusters of repeated views. free() the result.
double *view_weights(const double *angles, int64_t count, Error *error);
