#include "lib/image/label.h"
#include "server/ops/images/image.h"

#include <inttypes.h>

static const Param LABEL_PARAMS[] = {
    {"connectivity", &INTEGER_TYPE, .fallback = "1", .least = 1, .most = 3,
     .help = "Neighbours share a face (1), at least an edge (2), or at least a corner (3)."},
    {0},
};

static bool label_slab(void *state, const ImageSlab *slab, Error *error) {
    Call *call = state;
    int64_t count = 0;
    const bool ok =
        label_components(&slab->output, &slab->inputs[0],
                         (int)param_integer(call->params, "connectivity", 1), &count, error);
    json_set_integer(call->result, "count", count);
    return ok;
}

static int64_t scratch_bytes(void *state, const Device *device, const Shape *shape) {
    (void)state, (void)device;
    return image_bytes(shape) / 8;
}

static bool plan_op(Call *call, Error *error) {
    ImageSource image;
    if (!image_open(call, "input", &image, error)) {
        return false;
    }
    if (shape_count(&image.shape) > MOST_LABELLED) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "input",
                       "label takes at most %" PRId64 " elements, and the input has %" PRId64
                       ". Select a part.",
                       MOST_LABELLED, shape_count(&image.shape));
    }
    const ImageFilter filter = {call,
                                label_slab,
                                1,
                                scratch_bytes,
                                {INT32_MAX, INT32_MAX, INT32_MAX},
                                .takes_any_type = true,
                                .components = 1,
                                .output_dtype = DTYPE_INT32};
    return plan_add_filter(&call->plan, &image, 1, &filter, error);
}

const Op LABEL_OP = {
    .name = "label",
    .summary = "Number the connected regions of nonzero elements, as scipy.ndimage.label does.",
    .gives = "int32 labels, with 0 for the background; their count.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, LABEL_PARAMS}},
    .plan = plan_op,
};
