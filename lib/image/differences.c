#include "lib/image/differences.h"

int64_t differences_components(Differences differences, bool of_output) {
    const int64_t axes = differences.axes;
    const int64_t by_order[] = {1, axes, axes * (axes + 1) / 2};
    return by_order[differences.symmetric + (of_output != differences.transposed)];
}

bool differentiate(const Tensor *out, const Tensor *in, Differences differences, Error *error) {
    Device *device = out->buffer->device;
    const cl_int4 size = size_of(&in->layout.shape);
    const int width = size.s[0] % run_width(device, 4) ? 1 : run_width(device, 4);
    const Tiling tiling =
        tiling_of(device, width, 1, USUAL_ACROSS, "-DAXES=%d -DSECOND_ORDER=0", differences.axes);
    const Launch launch = launch_runs("differences.cl", "differentiate", &tiling, size);
    return LAUNCH(device, &launch, error, ARG_BUFFER(out->buffer), ARG_BUFFER(in->buffer),
                  ARG(cl_int4, size), ARG_INT(differences.symmetric),
                  ARG_INT(differences.transposed));
}
