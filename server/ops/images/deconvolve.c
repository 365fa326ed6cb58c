#include "lib/image/deconvolve.h"
#include "lib/pipeline/measuring.h"
#include "server/ops/images/convolution.h"

static const Param DECONVOLVE_PARAMS[] = {
    {"psf", &SOURCE_TYPE, .required = true,
     .help =
         "The point spread function, centred on the index size // 2. Its scale does not matter."},
    {"iterations", &INTEGER_TYPE, .fallback = "20", .least = 1, .most = 100000,
     .help = "More sharpen more, and amplify the noise."},
    {0},
};

static bool read_psf(Call *call, const ImageSource *image, Kernel *psf, Error *error) {
    double *weights = convolution_read_weights(call, "psf", image, psf, error);
    if (!weights) {
        return false;
    }
    double sum = 0;
    for (int64_t i = 0; i < window_count(&psf->window); i++) {
        if (weights[i] < 0) {
            CALL_WARN(call,
                      "The point spread function has negative values, which were taken as 0.");
            weights[i] = 0;
        }
        sum += weights[i];
    }
    for (int64_t i = 0; i < window_count(&psf->window); i++) {
        weights[i] /= sum;
    }
    return (sum > 0 || FAIL_AT(error, ERROR_NO_SIGNAL, "psf", "\"psf\" has no positive value.")) &&
           convolution_factorise(call, psf, error) &&
           convolution_settle_method(call, image, psf, error);
}

typedef struct {
    Call *call;
    Deconvolution deconvolution;
    Moments moments; // of the whole input
} Sharpening;

static bool deconvolve_slab(void *state, const ImageSlab *slab, Error *error) {
    const Sharpening *self = state;
    const Tensor *image = &slab->inputs[0];
    // The whole array's peak, since that sets the floor under the blurred values.
    const Moments moments = {shape_count(&image->layout.shape),
                             .greatest = self->deconvolution.peak};
    Deconvolution method = self->deconvolution;
    const bool ok = method.blur.method != METHOD_FFT ||
                    convolution_avoid_bad_fft(self->call, image, &moments, &method.blur, error);
    method.transpose.method = method.blur.method;
    return ok && deconvolve(&slab->output, image, &method, &slab->monitor, error);
}

static int64_t deconvolution_bytes(void *state, const Device *device, const Shape *shape) {
    return deconvolve_bytes(device, shape, &((Sharpening *)state)->deconvolution);
}

static bool note_range(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    Sharpening *self = state;
    self->deconvolution.peak = self->moments.greatest;
    if (self->moments.least < 0) {
        CALL_WARN(self->call,
                  "Richardson-Lucy is for intensities, so the input's negative values, down to "
                  "%.3g, were taken as 0.",
                  self->moments.least);
    }
    return true;
}

static bool plan_deconvolve(Call *call, Error *error) {
    ImageSource image;
    Deconvolution method = {.iterations = param_integer(call->params, "iterations", 1)};
    Sharpening *self = call_new_state(call, sizeof *self, error);
    if (!self || !image_open(call, "input", &image, error) ||
        !read_psf(call, &image, &method.transpose, error) ||
        !convolution_flip(call, &method.transpose, &method.blur, error)) {
        return false;
    }
    if (method.blur.border.constant != 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "cval",
                       "Deconvolution takes no constant but 0.");
    }
    *self = (Sharpening){call, .deconvolution = method};
    ImageFilter filter = {self,
                          deconvolve_slab,
                          .scratch_bytes = deconvolution_bytes,
                          .wraps = border_wraps(method.blur.border),
                          .needs_finite = true,
                          .keeps_units = true,
                          .may_shift = true,
                          .components = 1,
                          .operations = 100 * (double)method.iterations};
    for (int axis = 0; axis < 3; axis++) {
        filter.halo[axis] = method.iterations * 2 * (method.blur.window.taps[axis] / 2);
    }
    return plan_add_moments(&call->plan, &image.source, 1, &self->moments, error) &&
           plan_add_step(&call->plan, note_range, self, error) &&
           plan_add_filter(&call->plan, &image, 1, &filter, error);
}

const Op DECONVOLVE_OP = {
    .name = "deconvolve",
    .summary = "Undo a known blur, by the Richardson-Lucy iteration.",
    .gives = "The sharpened array; the method of convolution used.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, DECONVOLVE_PARAMS, REFLECTED_BORDER,
                CONVOLUTION_METHOD_PARAM}},
    .plan = plan_deconvolve,
};
