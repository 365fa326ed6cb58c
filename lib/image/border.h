// Border modes as in scipy.ndimage, filter windows, and padding. In lib/image, an image is a plain
// float32 tensor (count, z, y, x) with a count of 1, unless a comment says otherwise.
#pragma once

#include "lib/device/runs.h"
#include "lib/device/workspace.h"

// The GRID modes differ from the modes of the same name only when interpolating between pixels.
typedef enum {
    BORDER_REFLECT,
    BORDER_CONSTANT,
    BORDER_NEAREST,
    BORDER_MIRROR,
    BORDER_WRAP,
    BORDER_GRID_CONSTANT,
    BORDER_GRID_MIRROR,
    BORDER_GRID_WRAP
} BorderMode;
extern const char *const BORDER_NAMES[];

typedef struct {
    BorderMode mode;
    double constant;
} Border;

bool border_is_constant(Border border);
bool border_wraps(Border border);

// Along z, y and x: how many elements a window has, and how many of them precede its centre.
typedef struct {
    int64_t taps[3], before[3];
} Window;

// An even window has more before its centre than after.
Window window_of(const int64_t taps[3]);
int64_t window_count(const Window *window);
// The window's shape as an image.
Shape window_shape(const Window *window);
// How far the window reaches from its centre along each axis.
void window_reach(const Window *window, int64_t reach[3]);
cl_int4 as_int4(const int64_t zyx[3]);
#define ARG_ZYX(zyx) ARG(cl_int4, as_int4(zyx))

int64_t image_bytes(const Shape *shape);

// The shape that holds the window of every element. With a tiling, the image is first rounded up to
// whole runs and rows of work-items.
Shape padded_shape(const Shape *shape, const Window *window, const Tiling *tiling);
// Fills a padded image from an image of any real type. A count above 1 needs a window of depth 1.
// If `padded` is int32, it receives the keys of kernels/device/keys.cl.
bool pad_image(const Tensor *padded, const Tensor *image, const Window *window, Border border,
               Error *error);
