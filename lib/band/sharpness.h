// A slow sideways drift shows only in the coarsest shapes of the views. Beam hardening and scatter
// change those too, so a matching can make up a drift, and find it again in any part of the frames.
// Such a drift gives itself away in the slices, whose total variation falls without it.
#pragma once

#include "lib/band/matching.h"

// Sets `columns` to the root mean square of the drift that the slices are clearly better without.
// That is a part of what was found beyond the shifts at the `start`.
bool find_false_drift(Device *device, const Band *band, const Matching *found, const double *start,
                      const Monitor *monitor, double *columns, Error *error);
