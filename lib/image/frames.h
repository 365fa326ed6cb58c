// Combines a stack of frames into one frame.
#pragma once

#include "lib/image/border.h"

// The order matches COMBINATIONS and kernels/image/frames.cl.
typedef enum { COMBINE_MEAN, COMBINE_MEDIAN, COMBINE_SIGMA_CLIP } Combination;
extern const char *const COMBINATIONS[];

// The frames count along the first axis, and may have any real type.
bool combine_frames(const Tensor *out, const Tensor *frames, Combination combination, double sigma,
                    Error *error);
int64_t combine_frames_bytes(const Device *device, const Shape *frames);
