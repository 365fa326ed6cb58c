#include "lib/image/interpolate.h"

#define COST 200 // of one element
#define ROWS 4

static Tiling tiling_for(const Tensor *in, const Sampling *sampling) {
    return tiling_of(in->buffer->device, 1, ROWS, USUAL_ACROSS, "%s -DAXES=%d -DORDER=%d",
                     tensor_input_option(in->dtype), sampling->axes, sampling->order);
}

bool interpolate_affine(const Tensor *out, const Tensor *image, const AffineMap *map,
                        const Placement *placement, const Sampling *sampling,
                        const Monitor *monitor, Error *error) {
    Device *device = out->buffer->device;
    double numbers[13] = {[12] = map->inset};
    for (int i = 0; i < 12; i++) {
        numbers[i] = i % 4 < 3 ? map->matrix[i / 4][i % 4] : map->offset[i / 4];
    }
    Buffer *table = device->info.has_doubles
                        ? buffer_from(device, numbers, sizeof numbers, error)
                        : buffer_from_doubles(device, numbers, COUNT_OF(numbers), error);
    const Tiling tiling = tiling_for(image, sampling);
    const Launch launch =
        launch_runs("image/interpolate.cl", "affine", &tiling, size_of(&out->layout.shape));
    const bool ok =
        table && LAUNCH_IN_PARTS(
                     device, &launch, COST * (double)shape_count(&out->layout.shape), monitor,
                     error, ARG_BUFFER(out->buffer), ARG_BUFFER(image->buffer), ARG_SIZE(image),
                     ARG(cl_int4, size_of(&placement->whole)), ARG_ZYX(placement->origin),
                     ARG_INT(sampling->border.mode), ARG_FLOAT(sampling->border.constant),
                     ARG_SIZE(out), ARG_BUFFER(table), ARG_ZYX(placement->out_origin),
                     ARG(cl_float4, {{(float)numbers[1], (float)numbers[5], (float)numbers[9]}}));
    buffer_free(table);
    return ok;
}

bool interpolate_at(const Tensor *out, const Tensor *image, const Tensor *coordinates,
                    const Sampling *sampling, Error *error) {
    const int64_t count = shape_count(&out->layout.shape);
    const Tiling tiling = tiling_for(image, sampling);
    const Launch launch = launch_items("image/interpolate.cl", "warp", &tiling, count);
    return LAUNCH(out->buffer->device, &launch, error, ARG_BUFFER(out->buffer),
                  ARG_BUFFER(image->buffer), ARG_SIZE(image), ARG_INT(sampling->border.mode),
                  ARG_FLOAT(sampling->border.constant), ARG_BUFFER(coordinates->buffer),
                  ARG_LONG(count));
}

bool interpolate_transposed(const Tensor *image, const Tensor *values, const Tensor *coordinates,
                            const Sampling *sampling, Error *error) {
    const int64_t count = shape_count(&values->layout.shape);
    const Tiling tiling = tiling_for(values, sampling);
    const Launch launch = launch_items("image/interpolate.cl", "spread", &tiling, count);
    return buffer_fill(image->buffer, 0, range_of(0, shape_count(&image->layout.shape)), error) &&
           LAUNCH(image->buffer->device, &launch, error, ARG_BUFFER(image->buffer),
                  ARG_BUFFER(values->buffer), ARG_SIZE(image), ARG_INT(sampling->border.mode),
                  ARG_BUFFER(coordinates->buffer), ARG_LONG(count));
}
