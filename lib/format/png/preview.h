// One slice as a grey PNG picture.
#pragma once

#include "lib/array/dtype.h"
#include "lib/base/error.h"

#include <stddef.h>

typedef struct {
    DType dtype;
    int64_t height, width;
    const void *pixels;
} GreyImage;

typedef struct {
    double black, white; // NAN is replaced by the 0.5th or the 99.5th percentile
    int64_t size;        // of the picture's longer side; 0 keeps the image's size
} PreviewOptions;

// Pixels that are not finite come out black. free() the result.
void *preview_png(const GreyImage *image, PreviewOptions *options, size_t *length, Error *error);
