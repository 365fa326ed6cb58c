#include "lib/linop/interleave.h"

static bool share_centers(const double *centers, int64_t slices, int64_t run) {
    for (int64_t i = 0; centers && i < slices; i++) {
        if (centers[i] != centers[i / run * run]) {
            return false;
        }
    }
    return true;
}

Packing packing_for(const Device *device, int64_t slices, const double *centers) {
    // A group of sixteen takes about as long as 5 single slices on a GPU, or 2 on a CPU.
    const bool together =
        slices > (device->gpu_kernels ? 5 : 2) && share_centers(centers, slices, FULL_LANES);
    const int lanes = together ? FULL_LANES : 1;
    return (Packing){slices, divide_up(slices, lanes), .lanes = lanes};
}

Packing packing_for_projector(const Device *device, int64_t slices, const double *centers,
                              bool wants_halves) {
    Packing packing = packing_for(device, slices, centers);
    packing.in_halves = wants_halves && device->info.has_matrix_units &&
                        packing.lanes == FULL_LANES &&
                        share_centers(centers, slices, packing_granule(true));
    return packing;
}

int64_t packing_granule(bool in_halves) {
    return (int64_t)(in_halves ? BLOCK_GROUPS : 1) * FULL_LANES;
}

int64_t packed_bytes(Packing packing, int64_t elements_per_slice) {
    return packing_planes(packing) * elements_per_slice * (int64_t)sizeof(float);
}

ShortText packing_options(Packing packing, const char *more) {
    return short_text("-DLANES=%d %s", packing.lanes, more);
}

// `options` must outlive the launch.
static Launch launch_over(const char *kernel, const Tensor *slices, Packing packing,
                          ShortText *options) {
    const int64_t *dims = slices->layout.shape.dims;
    const int run = slices->buffer->device->gpu_kernels ? 1 : packing.lanes;
    *options = short_text("-DLANES=%d %s -DRUN=%d", packing.lanes,
                          tensor_input_option(slices->dtype), run);
    return launch_lines("linop/interleave.cl", kernel, options->text, packing.groups * dims[1],
                        divide_up(dims[2], run));
}

bool interleave(Buffer *packed, Packing packing, const Tensor *slices, Error *error) {
    const int64_t *dims = slices->layout.shape.dims;
    ShortText options;
    const Launch launch = launch_over("interleave", slices, packing, &options);
    return LAUNCH(packed->device, &launch, error, ARG_BUFFER(packed), ARG_TENSOR(slices),
                  ARG_INT(packing.slices), ARG_INT2(dims[2], dims[1]));
}

bool deinterleave(const Tensor *slices, const Buffer *packed, Packing packing, Finish finish,
                  Error *error) {
    const int64_t *dims = slices->layout.shape.dims;
    ShortText options;
    const Launch launch = launch_over("deinterleave", slices, packing, &options);
    return LAUNCH(packed->device, &launch, error, ARG_TENSOR(slices), ARG_BUFFER(packed),
                  ARG_INT(dims[0]), ARG_INT2(dims[2], dims[1]), ARG_FLOAT(finish.scale),
                  ARG_INT(finish.masked), ARG_INT(finish.margin));
}
