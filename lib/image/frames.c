#include "lib/image/frames.h"

const char *const COMBINATIONS[] = {"mean", "median", "sigma_clip", NULL};

static const Window ONE_ELEMENT = {.taps = {1, 1, 1}};

// The same elements as one image, with the frames along z.
static Shape stacked(const Shape *frames) {
    return (Shape){4, {1, frames->dims[0], frames->dims[1] * frames->dims[2], frames->dims[3]}};
}

static Tiling tiling_for(const Device *device, DType dtype) {
    return tiling_of(device, run_width(device, 1), 1, USUAL_ACROSS, "%s",
                     tensor_input_option(dtype));
}

int64_t combine_frames_bytes(const Device *device, const Shape *frames) {
    const Tiling tiling = tiling_for(device, DTYPE_FLOAT32);
    const Shape padded = padded_shape(frames, &ONE_ELEMENT, &tiling);
    return image_bytes(&padded);
}

bool combine_frames(const Tensor *out, const Tensor *frames, Combination combination, double sigma,
                    Error *error) {
    Device *device = out->buffer->device;
    const Tiling tiling = tiling_for(device, frames->dtype);
    const Tensor stack =
        tensor_dense(frames->buffer, frames->dtype, stacked(&frames->layout.shape));
    const Shape frame = stacked(&out->layout.shape);
    const Launch launch = launch_runs("image/frames.cl", "combine", &tiling, size_of(&frame));
    Tensor keys;
    const bool ok =
        tensor_new(&keys, device, DTYPE_INT32,
                   padded_shape(&stack.layout.shape, &ONE_ELEMENT, &tiling), error) &&
        pad_image(&keys, &stack, &ONE_ELEMENT, (Border){BORDER_NEAREST, 0}, error) &&
        LAUNCH_IN_PARTS(device, &launch, 40 * (double)shape_count(&stack.layout.shape),
                        &(Monitor){0}, error, ARG_BUFFER(out->buffer), ARG_BUFFER(keys.buffer),
                        ARG_SIZE(&keys), ARG(cl_int4, size_of(&frame)), ARG_INT(combination),
                        ARG_FLOAT(sigma));
    buffer_free(keys.buffer);
    return ok;
}
