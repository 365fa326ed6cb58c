#include "lib/image/spectrum.h"

#include "lib/image/fourier.h"

enum { Z = 1, Y, X };

// Four lengths to an octave, so that few plans are made; long ones are powers of two.
static int64_t fast_fft_length(int64_t least) {
    const int64_t power = power_of_two_above(least);
    return least <= 8                        ? least
           : power > LONGEST_MIXED_TRANSFORM ? power
                                             : round_up(least, power / 8);
}

Shape spectrum_lengths(const Shape *image, const Window *window) {
    Shape lengths = padded_shape(image, window, NULL);
    for (int axis = Z; axis <= X; axis++) {
        lengths.dims[axis] = fast_fft_length(lengths.dims[axis]);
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

// Transforms `in` to `out` one axis at a time, so that no line of mere padding is transformed.
static bool transform_axes(const Tensor *out, Tensor in, Transform transform, const Shape *lengths,
                           const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Shape whole = spectrum_shape(lengths);
    const int64_t bytes = shape_count(&whole) * dtype_size(DTYPE_COMPLEX64);
    const int stages = lengths->dims[Z] > 1 ? 3 : 2;
    // In a forward transform, the first of three stages can borrow the output.
    Buffer *scratch[2];
    scratch[0] =
        stages == 3 && !transform.inverse ? out->buffer : workspace_buffer(&workspace, bytes);
    scratch[1] = stages == 3 ? workspace_buffer(&workspace, bytes) : NULL;
    bool ok = !workspace.failed;
    for (int stage = 0; ok && stage < stages; stage++) {
        const int axis = X - (transform.inverse ? stages - 1 - stage : stage);
        const Monitor part = monitor_part(monitor, (double)stage / stages, (stage + 1.0) / stages);
        Shape shape = in.layout.shape;
        shape.dims[axis] = out->layout.shape.dims[axis];
        const Tensor to =
            stage == stages - 1 ? *out : tensor_dense(scratch[stage], DTYPE_COMPLEX64, shape);
        transform.axis = axis;
        transform.length = lengths->dims[axis];
        ok = fourier_transform(&to, &in, &transform, &part, error);
        transform.factors = NULL;
        in = to;
    }
    workspace_free(&workspace);
    return ok;
}

bool spectrum_of(const Tensor *spectrum, const Tensor *image, const Shape *lengths,
                 const Monitor *monitor, Error *error) {
    return transform_axes(spectrum, *image, (Transform){0}, lengths, monitor, error);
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
    return transform_axes(out, *image, (Transform){.inverse = true, .factors = kernel}, lengths,
                          monitor, error);
}
