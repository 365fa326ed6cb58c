#include "server/ops/images/sampling.h"

const Param ORDER_PARAM[] = {
    {"order", &INTEGER_TYPE, .fallback = "1", .least = 0, .most = 1,
     .help = "1 interpolates linearly; 0 takes the nearest element and keeps the type, as labels "
             "need."},
    {0},
};

const Param CONSTANT_BORDER[] = {BORDER_PARAMS("constant"), {0}};

bool read_sampling(const Call *call, int axes, DType given, Sampling *sampling, DType *dtype,
                   Error *error) {
    *sampling = (Sampling){axes, (int)param_integer(call->params, "order", 1), {BORDER_NEAREST, 0}};
    *dtype = sampling->order == 0 ? given : DTYPE_FLOAT32;
    return !json_get(call->params, "mode") || read_border(call, *dtype, &sampling->border, error);
}

bool read_image_shape(const Call *call, int axes, Shape *shape, Error *error) {
    return read_integers_per_axis(call, "shape", axes, shape->dims + 1, error) &&
           (shape_check(shape, error) || BLAME(error, "shape"));
}
