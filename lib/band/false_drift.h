// A slow sideways drift shows only in the coarsest shapes of the views. Beam hardening and scatter
// change those too, so a matching can make up a drift, and find it again in any part of the frames.
// Such a drift gives itself away in the slices, whose total variation falls without it.
#pragma once

#include "lib/band/matching.h"

// Takes out of the shifts the drift that the slices are clearly better without, and sets `columns`
// to its root mean square. It is a part of what was found beyond the start.
bool remove_false_drift(Device *device, const Band *band, Matching *found, const Monitor *monitor,
                        double *columns, Error *error);
