#include "lib/image/fourier.h"

#include "lib/base/host_fft.h"
#include "lib/base/system.h"
#include "lib/device/fft.h"

#include <math.h>
#include <stdlib.h>

#define SPAN 4 // mirrors kernels/image/fourier.cl

// Mirrors kernels/image/fourier.cl.
typedef struct {
    cl_long first_line, inner;
    cl_int lines, length, batch_length, held, shift, is_real, is_half, conjugates;
    cl_float scale;
    cl_int unused;
} Lines;

// `length` if the FFT libraries support it, else the length of Bluestein's convolution.
static int64_t batch_length(int64_t length) {
    int64_t rest = length;
    for (int64_t factor = 2; factor <= (length <= LONGEST_MIXED_TRANSFORM ? 7 : 2); factor++) {
        while (rest % factor == 0) {
            rest /= factor;
        }
    }
    return rest == 1 ? length : power_of_two_above(2 * length - 1);
}

int64_t fourier_bytes(const Device *device, int64_t length) {
    return fft_bytes(fft_usual_shape(device, batch_length(length), 1)) +
           fft_bytes((FftShape){length + batch_length(length), 1});
}

// The chirp exp(-i pi k^2 / length), followed by the spectrum of its conjugate.
static Buffer *make_chirp(Device *device, int64_t length, int64_t padded, Error *error) {
    HostFft fft = {0};
    double complex *table = allocate(length + padded, sizeof *table, error);
    Buffer *chirp = NULL;
    if (table && host_fft_plan(&fft, padded, error)) {
        double complex *response = table + length;
        for (int64_t k = 0; k < length; k++) {
            table[k] = cexp(-I * M_PI * (double)(k * k % (2 * length)) / (double)length);
            response[k] = response[(padded - k) % padded] = conj(table[k]) / (double)padded;
        }
        host_fft(&fft, response);
        chirp = buffer_from_doubles(device, (const double *)table, 2 * (length + padded), error);
    }
    host_fft_release(&fft);
    free(table);
    return chirp;
}

static Launch launch_over(const char *kernel, const Lines *lines, int64_t places) {
    return launch_lines("image/fourier.cl", kernel, NULL, 1,
                        lines->lines * divide_up(places, SPAN));
}

static bool transform_batch(Buffer *batch, FftShape shape, const Buffer *chirp, int64_t length,
                            Error *error) {
    const Launch filter =
        launch_lines("image/fourier.cl", "filter", NULL, shape.batch, shape.length);
    return length == 1 ||
           (fft_transform(batch, shape, false, error) &&
            (!chirp || (LAUNCH(batch->device, &filter, error, ARG_BUFFER(batch), ARG_BUFFER(chirp),
                               ARG_INT(length), ARG_INT(shape.length)) &&
                        fft_transform(batch, shape, true, error))));
}

static Lines lines_in(const Tensor *array, const Transform *transform, bool holds_frequencies) {
    return (Lines){.inner = array->layout.strides[transform->axis],
                   .length = (cl_int)transform->length,
                   .batch_length = (cl_int)batch_length(transform->length),
                   .held = (cl_int)array->layout.shape.dims[transform->axis],
                   .shift =
                       transform->shifts && holds_frequencies ? (cl_int)(transform->length / 2) : 0,
                   .is_real = array->dtype == DTYPE_FLOAT32,
                   .conjugates = transform->inverse,
                   .scale = transform->inverse ? (float)(1 / (double)transform->length) : 1};
}

bool fourier_transform(const Tensor *out, const Tensor *in, const Transform *transform,
                       const Monitor *monitor, Error *error) {
    Device *device = out->buffer->device;
    const Tensor dense_in = tensor_dense(in->buffer, in->dtype, in->layout.shape);
    const Tensor dense_out = tensor_dense(out->buffer, out->dtype, out->layout.shape);
    Lines from = lines_in(&dense_in, transform, transform->inverse);
    Lines to = lines_in(&dense_out, transform, !transform->inverse);
    from.is_half = to.is_real;
    const int64_t count = shape_count(&in->layout.shape) / from.held;
    const FftShape shape = fft_usual_shape(device, from.batch_length, 1);
    Buffer *batch = buffer_new(device, fft_bytes(shape), error);
    Buffer *chirp = NULL;
    // The FFT runs over the whole batch, and old bytes in its unused part could be slow denormals.
    bool ok = batch && (count >= shape.batch || buffer_zero(batch, error)) &&
              (shape.length == transform->length ||
               (chirp = make_chirp(device, transform->length, shape.length, error)));
    for (int64_t first = 0; ok && first < count; first += shape.batch) {
        from.first_line = to.first_line = first;
        from.lines = to.lines = (cl_int)min64(shape.batch, count - first);
        const Launch gather = launch_over("gather", &from, shape.length);
        const Launch scatter = launch_over("scatter", &to, to.held);
        ok = monitor_step(monitor, (double)first / (double)count, error) &&
             LAUNCH(device, &gather, error, ARG_BUFFER(batch), ARG_BUFFER(in->buffer),
                    ARG_BUFFER(transform->factors ? transform->factors->buffer : NULL),
                    ARG_BUFFER(chirp), ARG(Lines, from)) &&
             transform_batch(batch, shape, chirp, transform->length, error) &&
             LAUNCH(device, &scatter, error, ARG_BUFFER(batch), ARG_BUFFER(out->buffer),
                    ARG_BUFFER(chirp), ARG(Lines, to));
    }
    buffer_free(chirp);
    buffer_free(batch);
    return ok;
}
