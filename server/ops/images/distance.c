#include "lib/pipeline/distance_passes.h"
#include "server/ops/images/image.h"

static const Param DISTANCE_PARAMS[] = {
    {"sampling", &NUMBERS_TYPE, .fallback = "1", .least = 1e-9, .most = 1e9,
     .help = "The size of an element, or one for each axis."},
    {0},
};

static bool plan_op(Call *call, Error *error) {
    Source mask;
    ImageSource image;
    double sampling[] = {1, 1, 1};
    return input_open(call, "input", &mask, error) &&
           source_expect(&mask, 2, 3, "(y, x) or (z, y, x)", error) &&
           image_from(&mask, mask.selection.ndim, &image, error) &&
           read_per_axis(call, "sampling", image.axes, sampling, error) &&
           distance_plan(&call->plan, &mask, sampling, error);
}

const Op DISTANCE_TRANSFORM_OP = {
    .name = "distance_transform",
    .summary = "Give each element its exact distance to the nearest zero, as "
               "scipy.ndimage.distance_transform_edt does.",
    .gives = "The distances, as float32.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, DISTANCE_PARAMS}},
    .plan = plan_op,
};
