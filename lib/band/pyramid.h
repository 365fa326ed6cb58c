// A band, and ever coarser copies of it.
#pragma once

#include "lib/band/band.h"

#define MOST_LEVELS 16
#define COARSEST_WIDTH 48

typedef struct {
    Band levels[MOST_LEVELS];
    double pixels[MOST_LEVELS][2]; // their height and width, in the band's
    int count;
} Pyramid;

// Free it even if this fails.
bool pyramid_build(Pyramid *self, const Band *band, int64_t fewest_rows, Error *error);
void pyramid_free(Pyramid *self);
