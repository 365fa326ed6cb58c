// convolve and deconvolve.

#include "lib/image/deconvolve.h"
#include "lib/image/fourier.h"
#include "lib/image/spectrum.h"
#include "lib/measure/histogram.h"
#include "server/ops/image.h"
#include "server/ops/measuring.h"

#include <math.h>

#define MOST_EXPANDED (32 * MIB) // weights of an outer product
#define FAINTEST_IN_FFT 1e-5     // of the peak; rounding may be a hundredth of this

static const Param METHOD_PARAM[] = {
    {"method", &CHOICE_TYPE, .fallback = "\"auto\"", .choices = CORRELATION_METHODS,
     .help = "\"auto\" takes the fastest. All give the same, to rounding."},
    {0},
};

static const Param CONVOLVE_PARAMS[] = {
    {"kernel", &SOURCE_TYPE,
     .help = "The weights. One of two axes goes over each slice of a volume."},
    {"kernels", &TABLE_TYPE, .least = -1e30, .most = 1e30,
     .help = "Instead, a list of weights for each axis; [1] leaves an axis as it is."},
    {0},
};

static const Param DECONVOLVE_PARAMS[] = {
    {"psf", &SOURCE_TYPE, .required = true,
     .help =
         "The point spread function, centred on the index size // 2. Its scale does not matter."},
    {"iterations", &INTEGER_TYPE, .fallback = "20", .least = 1, .most = 100000,
     .help = "More sharpen more, and amplify the noise."},
    BORDER_PARAMS("constant"),
    {0},
};

static double *room_for(Call *call, const Window *window, bool with_weights, Error *error) {
    const int64_t *taps = window->taps;
    return call_allocate(call,
                         taps[0] + taps[1] + taps[2] + (with_weights ? window_count(window) : 0),
                         sizeof(double), error);
}

// Sets the window, and gives the weights.
static double *read_weights(Call *call, const char *field, const Image *image, Kernel *kernel,
                            Error *error) {
    Image given;
    if (!image_open(call, field, &given, error) || !image_expect_axes(&given, image, error)) {
        return NULL;
    }
    double *weights = image_read_small(call, &given, error);
    *kernel = (Kernel){window_of(given.shape.dims + 1), .weights = weights};
    return weights;
}

static bool factorise(Call *call, Kernel *kernel, Error *error) {
    double *room = room_for(call, &kernel->window, false, error);
    if (room) {
        kernel_factorise(kernel, room);
    }
    return room != NULL;
}

static bool read_factors(Call *call, const Image *image, Kernel *kernel, Error *error) {
    const cJSON *lists = json_get(call->params, "kernels");
    if (list_length(lists) != image->axes || !cJSON_IsArray(lists->child)) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "kernels",
                       "\"kernels\" must hold %d lists, one for each axis of the input.",
                       image->axes);
    }
    static const double ONE[] = {1};
    const double *lines[] = {ONE, ONE, ONE};
    int64_t taps[] = {1, 1, 1};
    *kernel = (Kernel){.is_separable = true};
    const cJSON *list = lists->child;
    for (int axis = image->axes == 2; axis < 3; axis++, list = list->next) {
        taps[axis] = list_length(list);
        double *line = call_allocate(call, taps[axis], sizeof *line, error);
        if (!line) {
            return false;
        }
        list_read(list, line);
        lines[axis] = line;
        kernel->factors.weights[axis] = taps[axis] == 1 && line[0] == 1 ? NULL : line;
    }
    kernel->window = kernel->factors.window = window_of(taps);
    const int64_t count = window_count(&kernel->window);
    double *weights =
        count <= MOST_EXPANDED ? call_allocate(call, count, sizeof *weights, error) : NULL;
    for (int64_t z = 0, i = 0; weights && z < taps[0]; z++) {
        for (int64_t y = 0; y < taps[1]; y++) {
            for (int64_t x = 0; x < taps[2]; x++) {
                weights[i++] = lines[0][z] * lines[1][y] * lines[2][x];
            }
        }
    }
    kernel->weights = weights;
    return weights || count > MOST_EXPANDED;
}

static bool flip(Call *call, const Kernel *kernel, Kernel *flipped, Error *error) {
    double *room = room_for(call, &kernel->window, kernel->weights != NULL, error);
    if (room) {
        *flipped = kernel_flipped(kernel, room);
    }
    return room != NULL;
}

static bool can_transform(const Image *image, const Kernel *kernel) {
    const Shape lengths = spectrum_lengths(&image->shape, &kernel->window);
    return max64(max64(lengths.dims[1], lengths.dims[2]), lengths.dims[3]) <= LONGEST_TRANSFORM;
}

static bool settle_method(Call *call, const Image *image, Kernel *kernel, Error *error) {
    kernel->method = param_choice(call->params, "method", CORRELATION_METHODS);
    if (kernel->method == METHOD_AUTO) {
        kernel->method =
            kernel_choose_method(kernel, call->device, &image->shape, can_transform(image, kernel));
    }
    if (kernel->method == METHOD_SEPARABLE && !kernel->is_separable) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "method",
                       "The kernel is no product of one for each axis, so it is not separable. "
                       "Leave \"method\" out.");
    }
    if (kernel->method != METHOD_SEPARABLE &&
        (!kernel->weights || (kernel->method == METHOD_FFT && !can_transform(image, kernel)))) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "method",
                       "The arrays are too large for this method. Leave \"method\" out.");
    }
    json_set_text(call->result, "method", CORRELATION_METHODS[kernel->method]);
    return read_border(call, DTYPE_FLOAT32, &kernel->border, error);
}

typedef struct {
    Call *call;
    Kernel kernel;
} Convolution;

// An FFT rounds all elements as coarsely as the greatest, such as a detector's mark for a dead
// pixel.
static bool warn_if_swamped(Call *call, const Tensor *image, const Moments *moments, Error *error) {
    const double faint = FAINTEST_IN_FFT * fmax(moments->greatest, -moments->least);
    int64_t small = 0;
    int64_t zeros = 0;
    const bool ok = moments->least > faint ||
                    (count_near_zero(&small, faint, image, error) &&
                     (2 * small <= moments->count || count_near_zero(&zeros, 0, image, error)));
    if (ok && 2 * (small - zeros) > moments->count - zeros) {
        call_warn(call,
                  "Most nonzero values are under %g of the greatest, and the FFT's rounding may "
                  "swamp them. "
                  "If they matter, replace the outliers, or give \"method\": \"direct\".",
                  FAINTEST_IN_FFT);
    }
    return ok;
}

// An FFT would spread one NaN over the slab.
static bool avoid_spreading(const Convolution *self, const Tensor *image, Kernel *kernel,
                            Error *error) {
    Moments moments = {0};
    if (kernel->method == METHOD_FFT && !moments_add(&moments, image, NULL, error)) {
        return false;
    }
    if (moments.not_finite > 0) {
        call_warn(self->call, "The input holds NaN or infinity, so it was convolved without an "
                              "FFT, which is slower.");
        kernel->method =
            kernel_choose_method(kernel, self->call->device, &image->layout.shape, false);
    }
    return kernel->method != METHOD_FFT || warn_if_swamped(self->call, image, &moments, error);
}

static bool convolve_slab(void *state, const ImageSlab *slab, Error *error) {
    const Convolution *self = state;
    const Tensor *image = &slab->inputs[0];
    Workspace workspace = {.device = self->call->device, .error = error};
    Kernel kernel = self->kernel;
    Correlator correlator;
    const bool ok =
        avoid_spreading(self, image, &kernel, error) &&
        correlator_prepare(&correlator, &kernel, &image->layout.shape, &workspace, error) &&
        correlator_apply(&correlator, &slab->output, image, &slab->monitor, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t convolution_bytes(void *state, const Device *device, const Shape *shape) {
    return correlator_bytes(&((Convolution *)state)->kernel, device, shape, 1);
}

static bool convolve(Call *call, Error *error) {
    const bool has_lists = json_get(call->params, "kernels") != NULL;
    if (has_lists == (json_get(call->params, "kernel") != NULL)) {
        return FAIL_AT(error, has_lists ? ERROR_INVALID_VALUE : ERROR_MISSING_PARAMETER, "kernel",
                       "convolve needs exactly one of \"kernel\" and \"kernels\".");
    }
    Image image;
    Kernel given;
    Convolution self = {.call = call};
    if (!image_open(call, "input", &image, error) ||
        !(has_lists ? read_factors(call, &image, &given, error)
                    : read_weights(call, "kernel", &image, &given, error) &&
                          factorise(call, &given, error)) ||
        !settle_method(call, &image, &given, error) || !flip(call, &given, &self.kernel, error)) {
        return false;
    }
    ImageFilter filter = {&self, convolve_slab, .scratch_bytes = convolution_bytes,
                          .wraps = border_wraps(given.border), .components = 1};
    window_reach(&given.window, filter.halo);
    return filter_to_new_units(call, &image, 1, &filter, error);
}

static bool read_psf(Call *call, const Image *image, Kernel *psf, Error *error) {
    double *weights = read_weights(call, "psf", image, psf, error);
    if (!weights) {
        return false;
    }
    double sum = 0;
    for (int64_t i = 0; i < window_count(&psf->window); i++) {
        if (weights[i] < 0) {
            call_warn(call,
                      "The point spread function has negative values, which were taken as 0.");
            weights[i] = 0;
        }
        sum += weights[i];
    }
    for (int64_t i = 0; i < window_count(&psf->window); i++) {
        weights[i] /= sum;
    }
    return (sum > 0 || FAIL_AT(error, ERROR_NO_SIGNAL, "psf", "\"psf\" has no positive value.")) &&
           factorise(call, psf, error) && settle_method(call, image, psf, error);
}

typedef struct {
    Call *call;
    Deconvolution deconvolution;
} Sharpening;

static bool deconvolve_slab(void *state, const ImageSlab *slab, Error *error) {
    const Sharpening *self = state;
    const Tensor *image = &slab->inputs[0];
    // The whole array's peak, since that sets the floor under the blurred values.
    const Moments moments = {shape_count(&image->layout.shape),
                             .greatest = self->deconvolution.peak};
    return (self->deconvolution.blur.method != METHOD_FFT ||
            warn_if_swamped(self->call, image, &moments, error)) &&
           deconvolve(&slab->output, image, &self->deconvolution, &slab->monitor, error);
}

static int64_t deconvolution_bytes(void *state, const Device *device, const Shape *shape) {
    return deconvolve_bytes(device, shape, &((Sharpening *)state)->deconvolution);
}

static bool run_deconvolve(Call *call, Error *error) {
    Image image;
    Moments moments;
    Deconvolution self = {.iterations = param_integer(call->params, "iterations", 1)};
    if (!image_open(call, "input", &image, error) ||
        !read_psf(call, &image, &self.transpose, error) ||
        !flip(call, &self.transpose, &self.blur, error) ||
        !measure_moments(call, &image.input, 1, &moments, call_take_progress(call, 0.05), error)) {
        return false;
    }
    if (self.blur.border.constant != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cval",
                       "Deconvolution takes no constant but 0.");
    }
    if (moments.least < 0) {
        call_warn(call,
                  "Richardson-Lucy is for intensities, so the input's negative values, down to "
                  "%.3g, were taken as 0.",
                  moments.least);
    }
    self.peak = moments.greatest;
    Sharpening sharpening = {call, self};
    ImageFilter filter = {&sharpening,
                          deconvolve_slab,
                          .scratch_bytes = deconvolution_bytes,
                          .wraps = border_wraps(self.blur.border),
                          .needs_finite = true,
                          .components = 1};
    for (int axis = 0; axis < 3; axis++) {
        filter.halo[axis] = self.iterations * 2 * (self.blur.window.taps[axis] / 2);
    }
    return filter_image(call, &image, &filter, error);
}

const Op CONVOLVE_OP = {
    .name = "convolve",
    .summary = "Convolve with a kernel, as scipy.ndimage.convolve does.",
    .gives = "The convolved array; the method used.",
    .params = {{FILTER_PARAMS, CONVOLVE_PARAMS, METHOD_PARAM}},
    .run = convolve,
};

const Op DECONVOLVE_OP = {
    .name = "deconvolve",
    .summary = "Undo a known blur, by the Richardson-Lucy iteration.",
    .gives = "The sharpened array; the method of convolution used.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, DECONVOLVE_PARAMS, METHOD_PARAM}},
    .run = run_deconvolve,
};
