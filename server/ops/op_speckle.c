#include "lib/image/speckle.h"
#include "server/ops/image.h"

#define MOST_UNFITTED 0.02 // of the pixels, without a warning

static const Param SPECKLE_PARAMS[] = {
    {"reference", &SOURCE_TYPE, .required = true, .help = "The same frames without the sample."},
    {"window", &INTEGER_TYPE, .fallback = "7", .least = 1, .most = 255,
     .help = "The odd side of the square that is compared."},
    {"search", &INTEGER_TYPE, .fallback = "4", .least = 1, .most = 50,
     .help = "The farthest shift to try along each axis, in pixels."},
    {0},
};

static bool track_slab(void *tracking, const ImageSlab *slab, Error *error) {
    return track_speckle(&slab->output, &slab->inputs[0], &slab->inputs[1], tracking,
                         slab->kept.ranges[1], &slab->monitor, error);
}

static int64_t scratch_bytes(void *tracking, const Device *device, const Shape *shape) {
    return tracking_bytes(device, shape, tracking);
}

static bool run(Call *call, Error *error) {
    Tracking tracking = {param_integer(call->params, "window", 1),
                         .search = param_integer(call->params, "search", 1)};
    if (tracking.window % 2 == 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "window",
                       "\"window\" must be odd, so that it has a centre.");
    }
    Input inputs[2];
    Image stacks[2];
    for (int i = 0; i < 2; i++) {
        if (!input_open(call, i ? "reference" : "input", &inputs[i], error) ||
            !input_expect(&inputs[i], 2, 3, "(y, x) or (frame, y, x)", error) ||
            !input_expect_alike(&inputs[i], &inputs[0], error) ||
            !image_from(&inputs[i], 2, &stacks[i], error)) {
            return false;
        }
    }
    const ImageFilter filter = {&tracking,
                                track_slab,
                                .scratch_bytes = scratch_bytes,
                                .halo = {0, tracking_reach(&tracking)},
                                .needs_finite = true,
                                .components = 2};
    if (!filter_by_squares(call, stacks, 2, &filter, false, error)) {
        return false;
    }
    const double share =
        (double)tracking.unfitted / (double)(stacks[0].shape.dims[2] * stacks[0].shape.dims[3]);
    json_set_integer(call->result, "unfitted", tracking.unfitted);
    if (share > MOST_UNFITTED) {
        call_warn(call,
                  "At %.3g %% of the pixels the match has no minimum, so their shifts are whole "
                  "numbers, and "
                  "doubtful. Raise \"search\" or \"window\".",
                  100 * share);
    }
    return true;
}

const Op TRACK_SPECKLE_OP = {
    .name = "track_speckle",
    .summary = "Find at each pixel the shift of a reference's pattern that best matches the input, "
               "over all frames.",
    .gives = "(dy, dx) along a new first axis; the count of pixels that are unfitted, and keep a "
             "whole shift.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, SPECKLE_PARAMS}},
    .run = run,
};
