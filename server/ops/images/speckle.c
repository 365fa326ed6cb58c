#include "lib/image/speckle.h"
#include "server/ops/images/image.h"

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

typedef struct {
    Tracking tracking;
    int64_t pixels;
} Speckles;

static void report(Call *call) {
    const Speckles *self = call->state;
    json_set_integer(call->result, "unfitted", self->tracking.unfitted);
    const double share = (double)self->tracking.unfitted / (double)self->pixels;
    if (share > MOST_UNFITTED) {
        CALL_WARN(call,
                  "At %.3g %% of the pixels the match has no minimum, so their shifts are whole "
                  "numbers, and doubtful. Raise \"search\" or \"window\".",
                  100 * share);
    }
}

static bool plan_op(Call *call, Error *error) {
    const Tracking tracking = {param_integer(call->params, "window", 1),
                               .search = param_integer(call->params, "search", 1)};
    if (tracking.window % 2 == 0) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "window",
                       "\"window\" must be odd, so that it has a centre.");
    }
    Source inputs[2];
    ImageSource stacks[2];
    for (int i = 0; i < 2; i++) {
        if (!input_open(call, i ? "reference" : "input", &inputs[i], error) ||
            !source_expect(&inputs[i], 2, 3, "(y, x) or (frame, y, x)", error) ||
            !source_expect_alike(&inputs[i], &inputs[0], error) ||
            !image_from(&inputs[i], 2, &stacks[i], error)) {
            return false;
        }
    }
    Speckles *self = call_new_state(call, sizeof *self, error);
    if (!self) {
        return false;
    }
    *self = (Speckles){tracking, stacks[0].shape.dims[2] * stacks[0].shape.dims[3]};
    const ImageFilter filter = {&self->tracking,
                                track_slab,
                                .scratch_bytes = scratch_bytes,
                                .halo = {0, tracking_reach(&tracking)},
                                .needs_finite = true,
                                .squares = true,
                                .components = 2};
    return plan_add_filter(&call->plan, stacks, 2, &filter, error);
}

const Op TRACK_SPECKLE_OP = {
    .name = "track_speckle",
    .summary = "Find at each pixel the shift of a reference's pattern that best matches the input, "
               "over all frames.",
    .gives = "(dy, dx) along a new first axis; the count of pixels that are unfitted, and keep a "
             "whole shift.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, SPECKLE_PARAMS}},
    .plan = plan_op,
    .report = report,
};
