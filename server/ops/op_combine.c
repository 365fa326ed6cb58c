#include "lib/image/frames.h"
#include "server/ops/image.h"

#include <inttypes.h>

static const Param COMBINE_PARAMS[] = {
    {"method", &CHOICE_TYPE, .fallback = "\"mean\"", .choices = COMBINATIONS,
     .help = "\"sigma_clip\" is the mean of what scipy.stats.sigmaclip keeps."},
    {"sigma", &NUMBER_TYPE, .fallback = "3", .least = 1, .most = 100,
     .help = "For \"sigma_clip\": values more deviations than this from the mean are dropped."},
    {0},
};

static bool combine_slab(void *params, const ImageSlab *slab, Error *error) {
    return combine_frames(&slab->output, &slab->inputs[0],
                          param_choice(params, "method", COMBINATIONS),
                          param_number(params, "sigma", 0), error);
}

static int64_t scratch_bytes(void *params, const Device *device, const Shape *shape) {
    (void)params;
    return combine_frames_bytes(device, shape);
}

static bool run(Call *call, Error *error) {
    Input input;
    Image frames;
    if (!input_open(call, "input", &input, error) ||
        !input_expect(&input, 2, 4, "a stack of lines, images or volumes", error) ||
        !image_from(&input, input.selection.ndim - 1, &frames, error)) {
        return false;
    }
    const double sigma = param_number(call->params, "sigma", 0);
    const bool clips = param_choice(call->params, "method", COMBINATIONS) == COMBINE_SIGMA_CLIP;
    if (clips && (double)(frames.shape.dims[0] - 1) <= sigma * sigma) {
        call_warn(call,
                  "Of %" PRId64
                  " values none can lie over %g deviations from their mean, so this is the "
                  "plain mean. Lower \"sigma\", or take the median.",
                  frames.shape.dims[0], sigma);
    }
    const ImageFilter filter = {call->params, combine_slab, .scratch_bytes = scratch_bytes,
                                .takes_any_type = true, .components = 1};
    return clips ? filter_by_squares(call, &frames, 1, &filter, true, error)
                 : filter_image(call, &frames, &filter, error);
}

const Op COMBINE_FRAMES_OP = {
    .name = "combine_frames",
    .summary = "Make one frame from a stack of them, along the first axis.",
    .gives = "The frame.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, COMBINE_PARAMS}},
    .run = run,
};
