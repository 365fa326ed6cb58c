#include "server/ops/images/convolution.h"

static const Param CONVOLVE_PARAMS[] = {
    {"kernel", &SOURCE_TYPE,
     .help = "The weights. One of two axes goes over each slice of a volume."},
    {"kernels", &TABLE_TYPE, .least = -1e30, .most = 1e30,
     .help = "Instead, a list of weights for each axis; [1] leaves an axis as it is."},
    {0},
};

typedef struct {
    Call *call;
    Kernel kernel;
} Convolution;

static bool convolve_slab(void *state, const ImageSlab *slab, Error *error) {
    const Convolution *self = state;
    const Tensor *image = &slab->inputs[0];
    Workspace workspace = {.device = self->call->plan.device, .error = error};
    Kernel kernel = self->kernel;
    Moments moments = {0};
    Correlator correlator;
    const bool ok =
        (kernel.method != METHOD_FFT ||
         (moments_add(&moments, image, NULL, error) &&
          convolution_avoid_bad_fft(self->call, image, &moments, &kernel, error))) &&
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
    ImageSource image;
    Kernel given;
    Convolution *self = call_new_state(call, sizeof *self, error);
    if (!self || !image_open(call, "input", &image, error) ||
        !(has_lists ? convolution_read_factors(call, &image, &given, error)
                    : convolution_read_weights(call, "kernel", &image, &given, error) &&
                          convolution_factorise(call, &given, error)) ||
        !convolution_settle_method(call, &image, &given, error) ||
        !convolution_flip(call, &given, &self->kernel, error)) {
        return false;
    }
    self->call = call;
    ImageFilter filter = {self,
                          convolve_slab,
                          .scratch_bytes = convolution_bytes,
                          .may_shift = true,
                          .wraps = border_wraps(given.border),
                          .components = 1};
    window_reach(&given.window, filter.halo);
    return plan_add_filter(&call->plan, &image, 1, &filter, error);
}

const Op CONVOLVE_OP = {
    .name = "convolve",
    .summary = "Convolve with a kernel, as scipy.ndimage.convolve does.",
    .gives = "The convolved array; the method used.",
    .params = {{FILTER_PARAMS, CONVOLVE_PARAMS, CONVOLUTION_METHOD_PARAM}},
    .plan = convolve,
};
