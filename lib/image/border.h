// What lies beyond an image's edge, as in scipy.ndimage, and the windows that reach there.
// Images are plain tensors (count, z, y, x), float32 unless said, whose count is 1 unless said.
#pragma once

#include "lib/device/runs.h"
#include "lib/device/workspace.h"

// The last three differ from their namesakes only between pixels.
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
// As an image.
Shape window_shape(const Window *window);
// The farthest that it reaches along each axis.
void window_reach(const Window *window, int64_t reach[3]);
cl_int4 as_int4(const int64_t zyx[3]);
#define ARG_ZYX(zyx) ARG(cl_int4, as_int4(zyx))

int64_t image_bytes(const Shape *shape);

// Room for the window of each element. With a tiling, also for those of its last items' lanes and
// rows that lie beyond the image.
Shape padded_shape(const Shape *shape, const Window *window, const Tiling *tiling);
// Fills a padded image from one of any real type; a count above 1 needs a window one deep. An int32
// one gets the keys of kernels/device/keys.cl.
bool pad_image(const Tensor *padded, const Tensor *image, const Window *window, Border border,
               Error *error);
