#include "lib/image/similarity.h"

#define ROWS 4 // at most the side

static Tiling tiling_for(const Device *device) {
    return tiling_of(device, run_width(device, 1), ROWS, USUAL_ACROSS, " ");
}

int64_t similarity_bytes(const Device *device, const Shape *shape) {
    const Tiling tiling = tiling_for(device);
    const Shape padded = padded_shape(shape, &(Window){.taps = {1, ROWS, tiling.width}}, NULL);
    return 3 * image_bytes(&padded);
}

bool similarity_add(Moments *moments, const Tensor *a, const Tensor *b, int64_t depth, double range,
                    const Monitor *monitor, Error *error) {
    const Window window = {.taps = {depth, SIMILARITY_SIDE, SIMILARITY_SIDE}};
    Shape inner = a->layout.shape;
    for (int axis = 0; axis < 3; axis++) {
        inner.dims[1 + axis] -= window.taps[axis] - 1;
        if (inner.dims[1 + axis] < 1) {
            return true;
        }
    }
    Workspace workspace = {.device = a->buffer->device, .error = error};
    const Tiling tiling = tiling_for(workspace.device);
    const Shape padded = padded_shape(&inner, &window, &tiling);
    const Tensor one = workspace_tensor(&workspace, DTYPE_FLOAT32, padded);
    const Tensor other = workspace_tensor(&workspace, DTYPE_FLOAT32, padded);
    const Tensor map = workspace_tensor(&workspace, DTYPE_FLOAT32, inner);
    const Border border = {BORDER_NEAREST, 0};
    const Launch launch =
        launch_runs("image/similarity.cl", "similarity", &tiling, size_of(&inner));
    const double cost = 5 * (double)shape_count(&inner) * (double)window_count(&window);
    const bool ok =
        !workspace.failed && pad_image(&one, a, &window, border, error) &&
        pad_image(&other, b, &window, border, error) &&
        LAUNCH_IN_PARTS(workspace.device, &launch, cost, monitor, error, ARG_BUFFER(map.buffer),
                        ARG_BUFFER(one.buffer), ARG_BUFFER(other.buffer), ARG_SIZE(&map),
                        ARG_SIZE(&one), ARG_INT(depth), ARG_FLOAT(1 / range)) &&
        moments_add(moments, &map, NULL, error);
    workspace_free(&workspace);
    return ok;
}
