// How far the shifts that a matching found can be trusted. The misfit does not tell, because the
// volume absorbs most of a slow drift. So they are searched for again, in half of the frames and
// from a start that is pushed aside. The two results differ by what the noise, a wrong geometry
// or a search that came to rest too soon has put into them.
#pragma once

#include "lib/band/matching.h"

// Root mean squares in the band's rows and columns, apart from what moves the whole sample.
typedef struct {
    double slow[2]; // of the harmonics in focus.h
    double rest[2];
} Uncertainty;

// The push is measured in pixels of so many of the band's rows and columns as `pixel` says.
bool matching_uncertainty(Device *device, const Band *band, const Matching *found,
                          const double pixel[2], const Monitor *monitor, Uncertainty *off,
                          Error *error);
