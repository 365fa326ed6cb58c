// Makes a pass of a filter that knows only whole, plain images (lib/image/border.h). The filter
// takes each slab with its halo for a whole image. Its errors at the cuts stay in the halo, which
// is dropped.
#pragma once

#include "lib/formula/convert.h"
#include "lib/image/border.h"
#include "lib/pipeline/plan.h"
#include "lib/pipeline/seams.h"

#define LONGEST_IMAGE_SIDE (1 << 24)

typedef struct {
    Source source; // This is (count, z, y, x), whatever was given.
    Shape shape;   // of that
    int axes;      // 2 or 3, without the count
} ImageSource;

// From a source whose last `axes` axes are the image's, and which may have one more.
bool image_from(const Source *source, int axes, ImageSource *image, Error *error);
// What users see of an image of this shape: its last `axes`, after its count if that is above 1.
Shape image_shape_for_users(const Shape *shape, int axes);

typedef struct {
    Tensor output, inputs[2];
    Box kept;         // of (z, y, x)
    int64_t first[3]; // where the kept part starts in the whole image
    Monitor monitor;
} ImageSlab;

typedef struct {
    void *state;
    bool (*apply)(void *state, const ImageSlab *slab, Error *error);
    // The scratch memory is so many images, plus `scratch_bytes` if that is not NULL.
    int scratch_images;
    int64_t (*scratch_bytes)(void *state, const Device *device, const Shape *shape);
    int64_t halo[3];     // along z, y and x
    SeamCheck *seams;    // NULL unless no halo is certain to be wide enough
    bool wraps;          // the halo goes on at the other end
    bool takes_any_type; // Otherwise the filter gets float32.
    bool needs_finite;
    // The filter squares differences, so very faint or very large inputs are refused.
    bool squares;
    bool may_shift;     // Features may move along the rows, as under a lopsided window.
    bool keeps_units;   // The output is the same quantity as the input.
    PassStep conclude;  // This gets the filter's state, and may be NULL.
    int64_t components; // of the output, if it has any
    DType output_dtype;
    double operations;          // for each element, if that is far more than moving it
    Intermediate *intermediate; // If this is set, the output goes here instead.
} ImageFilter;

// Adds a pass from `count` images of one shape to the job's output, if the filter has components.
// The filter is copied. The copy is returned, and may be changed until the pass runs.
ImageFilter *plan_add_filter(Plan *plan, const ImageSource *images, int count,
                             const ImageFilter *filter, Error *error);
