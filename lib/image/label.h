// Connected components.
#pragma once

#include "lib/image/border.h"

#define MOST_LABELLED ((int64_t)UINT32_MAX - 1) // elements

// Numbers the components of the nonzero elements from 1, in the order of their first elements.
// Neighbours differ along at most `connectivity` axes. The image may have any real type, and the
// labels are int32. Needs 9/8 of an image of scratch memory.
bool label_components(const Tensor *labels, const Tensor *image, int connectivity, int64_t *count,
                      Error *error);
