// Masked normalised correlation with a template, over its rotations.
#pragma once

#include "lib/image/interpolate.h"

typedef struct {
    int axes;
    Shape shape;                   // of the template and of the mask
    const double *template, *mask; // the template's mean is about 0
    const AffineMap *rotations;    // without offsets
    int64_t rotation_count;
    Border border;
} Matching;

// Rotates as scipy.ndimage.rotate does, in degrees: in the (y, x) plane, then (z, x), then (y, x).
AffineMap rotation_of(const double angles[3]);
// The smallest window that holds the template at every rotation.
Window matching_window(const Matching *matching);

// Gives the best score, from -1 to 1, and 0 where the image is flat. If `out` has a second
// component, that receives the index of the best rotation.
bool match_template(const Tensor *out, const Tensor *image, const Matching *matching,
                    const Monitor *monitor, Error *error);
int64_t matching_bytes(const Device *device, const Shape *shape, const Matching *matching);
