// Copies an interleaved image, or its transpose, into lines with zeros at both ends, so that the
// projection kernels need one clamp and no branch at the image's edge.

#include "device/common.cl"
#include "linop/lanes.cl"
#include "projector/direct_common.cl"

// `steps` are the image's strides along a line and between lines.
LINES_KERNEL guard_image(global Lanes *restrict guarded, global const Lanes *restrict image,
                         int extent, int lines, int pitch, int2 steps) {
    const Place at = place_in_lines(pitch);
    if (at.x >= pitch) {
        return;
    }
    const long x = at.x - GUARD, line = at.line % lines, group = at.line / lines;
    guarded[(size_t)at.line * pitch + at.x] =
        x >= 0 && x < extent ? image[group * lines * extent + line * steps.y + x * steps.x] : 0;
}
