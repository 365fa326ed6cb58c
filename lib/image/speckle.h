// The shift of a speckle pattern at each pixel.
#pragma once

#include "lib/image/border.h"

typedef struct {
    int64_t window;   // the side of the window, which is odd
    int64_t search;   // the farthest whole shift
    int64_t unfitted; // counts the pixels that keep a whole shift, for lack of a minimum
} Tracking;

// The stacks are (frame, 1, y, x). `out` is (2, 1, y, x): the shift (dy, dx) of the reference that
// correlates best with the sample. Only the rows `counted` add to `unfitted`.
bool track_speckle(const Tensor *out, const Tensor *sample, const Tensor *reference,
                   Tracking *tracking, Range counted, const Monitor *monitor, Error *error);
int64_t tracking_reach(const Tracking *tracking);
int64_t tracking_bytes(const Device *device, const Shape *stack, const Tracking *tracking);
