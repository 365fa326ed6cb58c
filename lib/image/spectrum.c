#include "lib/image/spectrum.h"

#include "lib/image/fourier.h"

enum { Z = 1, Y, X };

// Four lengths to an octave, so that few plans are made; long ones are powers of two.
static int64_t handy_length(int64_t least) {
    const int64_t power = power_of_two_above(least);
    return least <= 8                        ? least
           : power > LONGEST_MIXED_TRANSFORM ? power
                                             : round_up(least, power / 8);
}

Shape spectrum_lengths(const Shape *image, const Window *window) {
    Shape lengths = padded_shape(image, window, NULL);
    for (int axis = Z; axis <= X; axis++) {
        lengths.dims[axis] = handy_length(lengths.dims[axis]);
    }
    return lengths;
}

Shape spectrum_shape(const Shape *lengths) {
    Shape shape = *lengths;
    shape.dims[X] = lengths->dims[X] / 2 + 1;
    return shape;
}

int64_t spectra_bytes(const Device *device, const Shape *lengths, int count) {
    const Shape shape = spectrum_shape(lengths);
    int64_t batch = 0;
    for (int axis = Z; axis <= X; axis++) {
        batch = max64(batch, fourier_bytes(device, lengths->dims[axis]));
    }
    return (count + 2) * shape_count(&shape) * dtype_size(DTYPE_COMPLEX64) + batch;
}

// Goes from `in` to `out` one axis at a time, so that no line of mere padding is transformed. The
// stages between lie in `rooms`.
static bool transform_axes(const Tensor *out, Tensor in, Buffer *const rooms[2],
                           Transform transform, const Shape *lengths, const Monitor *monitor,
                           Error *error) {
    const int stages = lengths->dims[Z] > 1 ? 3 : 2;
    bool ok = true;
    for (int stage = 0; ok && stage < stages; stage++) {
        const int axis = X - (transform.inverse ? stages - 1 - stage : stage);
        const Monitor part = monitor_part(monitor, (double)stage / stages, (stage + 1.0) / stages);
        Shape shape = in.layout.shape;
        shape.dims[axis] = out->layout.shape.dims[axis];
        const Tensor to =
            stage == stages - 1 ? *out : tensor_dense(rooms[stage], DTYPE_COMPLEX64, shape);
        transform.axis = axis;
        transform.length = lengths->dims[axis];
        ok = fourier_transform(&to, &in, &transform, &part, error);
        transform.factors = NULL;
        in = to;
    }
    return ok;
}

static bool transform_through_scratch(const Tensor *out, const Tensor *in, Transform transform,
                                      const Shape *lengths, const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Shape shape = spectrum_shape(lengths);
    const bool has_three = lengths->dims[Z] > 1;
    // On the way there, the first of three stages can borrow the output.
    Buffer *const rooms[] = {has_three && !transform.inverse
                                 ? out->buffer
                                 : workspace_tensor(&workspace, DTYPE_COMPLEX64, shape).buffer,
                             has_three ? workspace_tensor(&workspace, DTYPE_COMPLEX64, shape).buffer
                                       : NULL};
    const bool ok =
        !workspace.failed && transform_axes(out, *in, rooms, transform, lengths, monitor, error);
    workspace_free(&workspace);
    return ok;
}

bool spectrum_of(const Tensor *spectrum, const Tensor *image, const Shape *lengths,
                 const Monitor *monitor, Error *error) {
    return transform_through_scratch(spectrum, image, (Transform){0}, lengths, monitor, error);
}

bool spectrum_of_padded(const Tensor *spectrum, const Tensor *image, const Window *window,
                        Border border, const Monitor *monitor, Error *error) {
    const Shape lengths = spectrum_lengths(&image->layout.shape, window);
    Tensor padded;
    const bool ok = tensor_new(&padded, image->buffer->device, DTYPE_FLOAT32,
                               padded_shape(&image->layout.shape, window, NULL), error) &&
                    pad_image(&padded, image, window, border, error) &&
                    spectrum_of(spectrum, &padded, &lengths, monitor, error);
    buffer_free(padded.buffer);
    return ok;
}

bool spectrum_correlate(const Tensor *out, const Tensor *image, const Tensor *kernel,
                        const Shape *lengths, const Monitor *monitor, Error *error) {
    return transform_through_scratch(out, image, (Transform){.inverse = true, .factors = kernel},
                                     lengths, monitor, error);
}
