#include "lib/image/frames.h"
#include "server/ops/images/image.h"

#include <inttypes.h>

static const Param COMBINE_PARAMS[] = {
    {"method", &CHOICE_TYPE, .fallback = "\"mean\"", .choices = COMBINATIONS,
     .help = "\"sigma_clip\" is the mean of what scipy.stats.sigmaclip keeps."},
    {"sigma", &NUMBER_TYPE, .fallback = "3", .least = 1, .most = 100,
     .help = "For \"sigma_clip\": values more deviations than this from the mean are dropped."},
    {0},
};

typedef struct {
    Combination method;
    double sigma;
} Combining;

static bool combine_slab(void *state, const ImageSlab *slab, Error *error) {
    const Combining *self = state;
    return combine_frames(&slab->output, &slab->inputs[0], self->method, self->sigma, error);
}

static int64_t scratch_bytes(void *state, const Device *device, const Shape *shape) {
    (void)state;
    return combine_frames_bytes(device, shape);
}

static bool plan_op(Call *call, Error *error) {
    Source input;
    ImageSource frames;
    Combining *self = call_new_state(call, sizeof *self, error);
    if (!self || !input_open(call, "input", &input, error) ||
        !source_expect(&input, 2, 4, "a stack of lines, images or volumes", error) ||
        !image_from(&input, input.selection.ndim - 1, &frames, error)) {
        return false;
    }
    const double sigma = param_number(call->params, "sigma", 0);
    *self = (Combining){param_choice(call->params, "method", COMBINATIONS), sigma};
    const bool clips = self->method == COMBINE_SIGMA_CLIP;
    if (clips && (double)(frames.shape.dims[0] - 1) <= sigma * sigma) {
        CALL_WARN(call,
                  "Of %" PRId64
                  " values none can lie over %g deviations from their mean, so this is the "
                  "plain mean. Lower \"sigma\", or take the median.",
                  frames.shape.dims[0], sigma);
    }
    const ImageFilter filter = {self,
                                combine_slab,
                                .scratch_bytes = scratch_bytes,
                                .takes_any_type = true,
                                .squares = clips,
                                .keeps_units = true,
                                .components = 1};
    return plan_add_filter(&call->plan, &frames, 1, &filter, error);
}

const Op COMBINE_FRAMES_OP = {
    .name = "combine_frames",
    .summary = "Make one frame from a stack of them, along the first axis.",
    .gives = "The frame.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, COMBINE_PARAMS}},
    .plan = plan_op,
};
