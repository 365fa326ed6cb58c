#include "lib/image/correlate.h"

#include "lib/image/spectrum.h"

#include <math.h>

#define ROWS 8
#define GPU_WIDE_ROWS 4 // for a window that is several elements wide
// The time for one element, in units of one multiply-add.
#define PASS_COST 20
#define FFT_COST_ON_GPU 500
#define FFT_COST_ON_CPU 1800

const char *const CORRELATION_METHODS[] = {"auto", "direct", "separable", "fft", NULL};

static cl_int4 with_y_and_z_exchanged(cl_int4 xyz, bool exchanged) {
    return exchanged ? (cl_int4){{xyz.s[0], xyz.s[2], xyz.s[1], xyz.s[3]}} : xyz;
}

static bool correlate_directly(const Tensor *out, const Tensor *image, const Buffer *weights,
                               const Window *window, Border border, const Monitor *monitor,
                               Error *error) {
    Device *device = out->buffer->device;
    const bool exchanged = window->taps[1] == 1 && window->taps[0] > 1; // to slide along z
    const cl_int4 size = with_y_and_z_exchanged(size_of(&image->layout.shape), exchanged);
    const cl_int4 taps = with_y_and_z_exchanged(as_int4(window->taps), exchanged);
    const int64_t *strides = image->layout.strides;
    const bool on_gpu = device->gpu_kernels;
    const bool slides = on_gpu ? taps.s[0] == 1 : taps.s[1] > 1;
    const Tiling tiling =
        tiling_of(device, run_width(device, 4), on_gpu && !slides ? GPU_WIDE_ROWS : ROWS,
                  USUAL_ACROSS, "-DSLIDES=%d -DALIGNED=%d", slides, on_gpu && size.s[0] % 4 == 0);
    const Launch launch = launch_runs(on_gpu ? "image/correlate_gpu.cl" : "image/correlate_cpu.cl",
                                      "correlate", &tiling, size);
    const double cost = (double)shape_count(&image->layout.shape) * (double)window_count(window);
    return LAUNCH_IN_PARTS(
        device, &launch, cost, monitor, error, ARG_BUFFER(out->buffer), ARG_BUFFER(image->buffer),
        ARG_BUFFER(weights), ARG(cl_int4, size),
        ARG(cl_long2, {{strides[exchanged ? 1 : 2], strides[exchanged ? 2 : 1]}}),
        ARG(cl_int4, taps),
        ARG(cl_int4, with_y_and_z_exchanged(as_int4(window->before), exchanged)),
        ARG_INT(border.mode), ARG_FLOAT(border.constant));
}

static int passes_of(const Separable *kernel) {
    return (kernel->weights[0] != NULL) + (kernel->weights[1] != NULL) +
           (kernel->weights[2] != NULL);
}

bool correlate_separable(const Tensor *out, const Tensor *image, const Separable *kernel,
                         Border border, const Monitor *monitor, Error *error) {
    const int passes = passes_of(kernel);
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Tensor between =
        passes > 1 ? workspace_tensor(&workspace, DTYPE_FLOAT32, out->layout.shape) : *out;
    Buffer *weights[3] = {0};
    bool ok = !workspace.failed && (passes > 0 || tensor_copy(out, image, NULL, error));
    for (int axis = 0; ok && axis < 3; axis++) { // all first, since an upload waits for the device
        ok = !kernel->weights[axis] ||
             (weights[axis] = buffer_from_doubles(workspace.device, kernel->weights[axis],
                                                  kernel->window.taps[axis], error));
    }
    for (int turn = 0, done = 0; turn < 3; turn++) {
        const int axis = turn == 0 ? kernel->first_axis : turn - (turn <= kernel->first_axis);
        if (ok && weights[axis]) {
            const Tensor *to = (passes - done) % 2 ? out : &between;
            const Monitor part =
                monitor_part(monitor, (double)done / passes, (done + 1.0) / passes);
            Window line = {{1, 1, 1}, {0, 0, 0}};
            line.taps[axis] = kernel->window.taps[axis];
            line.before[axis] = kernel->window.before[axis];
            ok = correlate_directly(to, image, weights[axis], &line, border, &part, error);
            double sum = 0;
            for (int64_t tap = 0; tap < line.taps[axis]; tap++) {
                sum += kernel->weights[axis][tap];
            }
            border.constant *= kernel->repeats_constant ? 1 : sum;
            image = to;
            done++;
        }
        buffer_free(weights[axis]);
    }
    workspace_free(&workspace);
    return ok;
}

void kernel_factorise(Kernel *kernel, double *storage) {
    const int64_t *taps = kernel->window.taps;
    const int64_t strides[] = {taps[1] * taps[2], taps[2], 1};
    const int64_t count = window_count(&kernel->window);
    const double *weights = kernel->weights;
    int64_t peak = 0;
    for (int64_t i = 0; i < count; i++) {
        peak = fabs(weights[i]) > fabs(weights[peak]) ? i : peak;
    }
    // The factors are the lines through the peak. All but the line along x are divided by the peak.
    kernel->factors = (Separable){.window = kernel->window};
    const double *lines[3];
    for (int axis = 0; axis < 3; storage += taps[axis++]) {
        const int64_t start = peak - peak / strides[axis] % taps[axis] * strides[axis];
        for (int64_t tap = 0; tap < taps[axis]; tap++) {
            storage[tap] = weights[start + tap * strides[axis]] /
                           (axis == 2 || weights[peak] == 0 ? 1 : weights[peak]);
        }
        lines[axis] = storage;
        kernel->factors.weights[axis] = taps[axis] == 1 && storage[0] == 1 ? NULL : storage;
    }
    double misfit = 0;
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        misfit += fabs(weights[i] - lines[0][i / strides[0]] * lines[1][i / strides[1] % taps[1]] *
                                        lines[2][i % taps[2]]);
        total += fabs(weights[i]);
    }
    kernel->is_separable = misfit <= 3e-7 * total; // the rounding of float32 weights
}

static const double *reversed(const double *weights, int64_t count, double *storage) {
    for (int64_t i = 0; weights && i < count; i++) {
        storage[i] = weights[count - 1 - i];
    }
    return weights ? storage : NULL;
}

Kernel kernel_flipped(const Kernel *kernel, double *storage) {
    Kernel flipped = *kernel;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t taps = kernel->window.taps[axis];
        flipped.window.before[axis] = taps - 1 - kernel->window.before[axis];
        flipped.factors.weights[axis] = reversed(kernel->factors.weights[axis], taps, storage);
        storage += taps;
    }
    flipped.factors.window = flipped.window;
    flipped.weights = reversed(kernel->weights, window_count(&kernel->window), storage);
    return flipped;
}

CorrelationMethod kernel_choose_method(const Kernel *kernel, const Device *device,
                                       const Shape *shape, bool may_transform) {
    const int64_t *taps = kernel->window.taps;
    const Shape lengths = spectrum_lengths(shape, &kernel->window);
    const double direct =
        kernel->weights ? (double)(PASS_COST + window_count(&kernel->window)) : INFINITY;
    const double separable = kernel->is_separable
                                 ? (double)(PASS_COST * (int64_t)passes_of(&kernel->factors) +
                                            taps[0] + taps[1] + taps[2])
                                 : INFINITY;
    const double transformed = (device->info.is_gpu ? FFT_COST_ON_GPU : FFT_COST_ON_CPU) *
                               (double)shape_count(&lengths) / (double)shape_count(shape);
    return may_transform && kernel->weights && transformed < fmin(direct, separable) ? METHOD_FFT
           : separable < direct ? METHOD_SEPARABLE
                                : METHOD_DIRECT;
}

bool correlator_prepare(Correlator *correlator, const Kernel *kernel, const Shape *shape,
                        Workspace *workspace, Error *error) {
    *correlator = (Correlator){.kernel = kernel};
    if (kernel->method == METHOD_SEPARABLE) {
        return true;
    }
    const Tensor weights =
        workspace_upload(workspace, kernel->weights, window_shape(&kernel->window));
    const Shape lengths = spectrum_lengths(shape, &kernel->window);
    const bool transforms = kernel->method == METHOD_FFT;
    correlator->weights =
        transforms ? workspace_tensor(workspace, DTYPE_COMPLEX64, spectrum_shape(&lengths))
                   : weights;
    return !workspace->failed && (!transforms || spectrum_of(&correlator->weights, &weights,
                                                             &lengths, &(Monitor){0}, error));
}

bool correlator_apply(const Correlator *correlator, const Tensor *out, const Tensor *image,
                      const Monitor *monitor, Error *error) {
    const Kernel *kernel = correlator->kernel;
    if (kernel->method == METHOD_SEPARABLE) {
        return correlate_separable(out, image, &kernel->factors, kernel->border, monitor, error);
    }
    if (kernel->method == METHOD_DIRECT) {
        return correlate_directly(out, image, correlator->weights.buffer, &kernel->window,
                                  kernel->border, monitor, error);
    }
    const Shape lengths = spectrum_lengths(&image->layout.shape, &kernel->window);
    const Monitor there = monitor_part(monitor, 0, 0.5);
    const Monitor back = monitor_part(monitor, 0.5, 1);
    Tensor spectrum;
    const bool ok =
        tensor_new(&spectrum, out->buffer->device, DTYPE_COMPLEX64, spectrum_shape(&lengths),
                   error) &&
        spectrum_of_padded(&spectrum, image, &kernel->window, kernel->border, &there, error) &&
        spectrum_correlate(out, &spectrum, &correlator->weights, &lengths, &back, error);
    buffer_free(spectrum.buffer);
    return ok;
}

int64_t correlator_bytes(const Kernel *kernel, const Device *device, const Shape *shape,
                         int count) {
    if (kernel->method == METHOD_SEPARABLE) {
        return image_bytes(shape);
    }
    const Shape lengths = spectrum_lengths(shape, &kernel->window);
    const int64_t weights = window_count(&kernel->window) * (int64_t)sizeof(float);
    return count * weights +
           (kernel->method == METHOD_FFT ? spectra_bytes(device, &lengths, count + 1) : 0);
}
