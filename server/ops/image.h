// What the ops on images and volumes share: opening one, parameters by axis, borders, and running a
// filter over it.
#pragma once

#include "lib/measure/moments.h"
#include "lib/pipeline/image_task.h"
#include "server/ops/array_params.h"
#include "server/ops/delivery.h"
#include "server/params/lists.h"

#define LONGEST_IMAGE_SIDE (1 << 24)

#define BORDER_PARAMS(by_default)                                                                  \
    {"mode", &CHOICE_TYPE, .fallback = "\"" by_default "\"", .choices = BORDER_NAMES,              \
     .help = "What lies beyond the edges, as in scipy.ndimage."},                                  \
    {                                                                                              \
        "cval", &NUMBER_TYPE, .fallback = "0", .least = -1e38, .most = 1e38,                       \
                              .help = "The value there, for the mode \"constant\"."                \
    }
extern const Param REFLECTED_BORDER[];
#define FILTER_PARAMS INPUT_PARAM, OUTPUT_PARAM, REFLECTED_BORDER

typedef struct {
    Input input; // (count, z, y, x), whatever was given
    Shape shape; // of that
    int axes;    // 2 or 3, without the count
} Image;

// Opens (y, x) or (z, y, x).
bool image_open(Call *call, const char *field, Image *image, Error *error);
// From an open input whose last `axes` axes are the image's, and which may have one more.
bool image_from(const Input *input, int axes, Image *image, Error *error);
// Fails if a kernel or a template has more axes than the image.
bool image_expect_axes(const Image *small, const Image *image, Error *error);
// What users see of an image of this shape: its last `axes`, after its count if that is above 1.
Shape image_shape_for_users(const Shape *shape, int axes);
// All of a small one, such as a kernel, which must be finite. The call owns the result.
double *image_read_small(Call *call, const Image *image, Error *error);

// From a number or a list of `axes`, along z, y and x. Leaves those that it is not given.
bool read_per_axis(const Call *call, const char *name, int axes, double values[3], Error *error);
bool read_integers_per_axis(const Call *call, const char *name, int axes, int64_t values[3],
                            Error *error);
// The constant must be a value of `dtype`.
bool read_border(const Call *call, DType dtype, Border *border, Error *error);

// The product of a filter that keeps the input's units, with the filter's type and components.
Product filter_product(const Image *image, const ImageFilter *filter);
// Into the call's output, which is of another quantity. `images` are `count` of one shape.
bool filter_to_new_units(Call *call, const Image *images, int count, const ImageFilter *filter,
                         Error *error);
// Into a sink of the op's own, or none.
bool filter_to_sink(Call *call, const Image *images, int count, const ImageFilter *filter,
                    const Sink *sink, Monitor monitor, Error *error);
// Into the call's output, for a filter that squares differences. It refuses inputs so faint or so
// large that float32 would lose the squares.
bool filter_by_squares(Call *call, const Image *images, int count, const ImageFilter *filter,
                       bool keeps_units, Error *error);
// The usual filter: one input, whose units it keeps.
bool filter_image(Call *call, const Image *image, const ImageFilter *filter, Error *error);
