// What the ops on images and volumes share: opening one, parameters by axis, and borders.
#pragma once

#include "lib/pipeline/image_pass.h"
#include "server/engine/input.h"
#include "server/params/lists.h"
#include "server/params/places.h"

#define BORDER_PARAMS(by_default)                                                                  \
    {"mode", &CHOICE_TYPE, .fallback = "\"" by_default "\"", .choices = BORDER_NAMES,              \
     .help = "What lies beyond the edges, as in scipy.ndimage."},                                  \
    {                                                                                              \
        "cval", &NUMBER_TYPE, .fallback = "0", .least = -1e38, .most = 1e38,                       \
                              .help = "The value there, for the mode \"constant\"."                \
    }
extern const Param REFLECTED_BORDER[];
#define FILTER_PARAMS INPUT_PARAM, OUTPUT_PARAM, REFLECTED_BORDER

// Opens (y, x) or (z, y, x).
bool image_open(Call *call, const char *field, ImageSource *image, Error *error);
// Fails if a kernel or a template has more axes than the image.
bool image_expect_axes(const ImageSource *small, const ImageSource *image, Error *error);
// Reads all of a small image, such as a kernel, which must be finite. The call owns the result.
double *image_read_small(Call *call, const ImageSource *image, Error *error);

// Reads a number, or a list of `axes` numbers, for z, y and x. Values that are not given stay.
bool read_per_axis(const Call *call, const char *name, int axes, double values[3], Error *error);
bool read_integers_per_axis(const Call *call, const char *name, int axes, int64_t values[3],
                            Error *error);
// The constant must be a value of `dtype`.
bool read_border(const Call *call, DType dtype, Border *border, Error *error);
