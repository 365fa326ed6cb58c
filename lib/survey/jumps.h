// Jitter from the way that each view differs from its two neighbours. This needs no air beside the
// sample, but it leaves the slow part of the jitter, which looks like the rotation.
#pragma once

#include "lib/survey/overview.h"

// Gives the bins by which the sample stands displaced in each view, and their deviation. That is 0
// if the views show no jitter.
bool jumps_from_neighbours(const Overview *overview, const double *angles, double *jumps,
                           double *deviation, Error *error);
