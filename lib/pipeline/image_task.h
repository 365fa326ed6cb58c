// Makes a task of a filter that knows only whole, plain images (lib/image/border.h). Each slab with
// its halo passes for a whole image: where that is false the filter errs only within the halo,
// which is dropped.
#pragma once

#include "lib/formula/convert.h"
#include "lib/image/border.h"
#include "lib/pipeline/pipeline.h"
#include "lib/pipeline/seams.h"

typedef struct {
    Tensor output, inputs[2];
    Box kept;         // of (z, y, x)
    int64_t first[3]; // where the kept part starts in the whole image
    Monitor monitor;
} ImageSlab;

typedef struct {
    void *state;
    bool (*apply)(void *state, const ImageSlab *slab, Error *error);
    // Its scratch, for an input of this shape: so many images, and the bytes of this if not NULL.
    int scratch_images;
    int64_t (*scratch_bytes)(void *state, const Device *device, const Shape *shape);
    int64_t halo[3];     // along z, y and x
    SeamCheck *seams;    // NULL unless no halo is certain to be wide enough
    bool wraps;          // the halo goes on at the other end
    bool takes_any_type; // else it gets float32
    bool needs_finite;
    int64_t components; // of the output, if it has any
    DType output_dtype;
} ImageFilter;

typedef struct {
    const ImageFilter *filter;
    Device *device;
    Shape shape;           // of each input
    int input_count;       // of the filter's
    const char *fields[2]; // their parameters

    int axis;      // that slabs cut
    bool has_ends; // the first and the last `halo` rows of the input must follow it as two more
} ImageTask;

// Fill in the members above `axis` first.
SlabTask image_task(ImageTask *self);
