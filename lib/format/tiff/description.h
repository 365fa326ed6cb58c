// What ImageJ, tifffile, OME and tomod state in the description of a TIFF's page.
#pragma once

#include "lib/format/format.h"

typedef struct {
    int64_t pages;     // in the stack that starts here; 0 if the description does not say
    Shape axes;        // along which those pages lie, without any of length 1
    bool has_channels; // One of those axes is the channel.
    bool is_truncated; // The pages follow this one's pixels, without directories of their own.
    Calibration calibration;
    bool has_curve; // ImageJ calibrates the values by something other than a straight line.
} TiffDescription;

// `text` may be NULL. `page` is the shape of the page, and `dtype` its type.
TiffDescription tiff_description_parse(const char *text, const Shape *page, DType dtype);
