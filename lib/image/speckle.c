#include "lib/image/speckle.h"

#include "lib/base/system.h"
#include "lib/image/correlate.h"
#include "lib/measure/moments.h"

#include <stdlib.h>

#define MOMENTS 4

typedef struct {
    int64_t reach; // one past the search, for the fit
    Tiling tiling;
    Window of_sample, of_reference;
    Shape sample, reference, planes;
} Plan;

int64_t tracking_reach(const Tracking *tracking) {
    return tracking->window / 2 + tracking->search + 1;
}

static Window square_window(int64_t radius) {
    return window_of((int64_t[]){1, 2 * radius + 1, 2 * radius + 1});
}

static Plan plan_for(const Device *device, const Shape *stack, const Tracking *tracking) {
    Plan plan = {tracking->search + 1,
                 tiling_of(device, run_width(device, 1), 1, USUAL_ACROSS, " "),
                 .of_sample = square_window(tracking_reach(tracking))};
    const Window shifts = square_window(plan.reach);
    plan.of_reference = square_window(tracking_reach(tracking) + plan.reach);
    plan.planes = padded_shape(stack, &plan.of_sample, NULL);
    plan.sample = padded_shape(&plan.planes, &(Window){.taps = {1, 1, 1}}, &plan.tiling);
    plan.reference = padded_shape(&plan.sample, &shifts, NULL);
    plan.planes.dims[0] = 1;
    plan.planes.dims[1] = window_count(&shifts) + MOMENTS;
    return plan;
}

int64_t tracking_bytes(const Device *device, const Shape *stack, const Tracking *tracking) {
    const Plan plan = plan_for(device, stack, tracking);
    return 3 * image_bytes(&plan.planes) + 2 * image_bytes(&plan.reference);
}

// Subtracts the means first, since they would swamp the covariances in float32.
static bool multiply(const Tensor *planes, const Tensor *sample, const Tensor *reference,
                     const Plan *plan, const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = planes->buffer->device, .error = error};
    const Tensor a = workspace_tensor(&workspace, DTYPE_FLOAT32, plan->sample);
    const Tensor b = workspace_tensor(&workspace, DTYPE_FLOAT32, plan->reference);
    const Border border = {BORDER_REFLECT, 0};
    const Launch launch =
        launch_runs("image/speckle.cl", "multiply", &plan->tiling, size_of(&plan->planes));
    const double cost = 8 * (double)shape_count(&plan->planes) * (double)plan->sample.dims[0];
    Moments of_sample = {0};
    Moments of_reference = {0};
    const bool ok =
        !workspace.failed && moments_add(&of_sample, sample, NULL, error) &&
        moments_add(&of_reference, reference, NULL, error) &&
        pad_image(&a, sample, &plan->of_sample, border, error) &&
        pad_image(&b, reference, &plan->of_reference, border, error) &&
        LAUNCH_IN_PARTS(workspace.device, &launch, cost, monitor, error, ARG_BUFFER(planes->buffer),
                        ARG_BUFFER(a.buffer), ARG_BUFFER(b.buffer), ARG_SIZE(planes), ARG_SIZE(&a),
                        ARG_SIZE(&b), ARG_INT(plan->reach),
                        ARG(cl_float2, {{(float)moments_mean(&of_sample),
                                         (float)moments_mean(&of_reference)}}));
    workspace_free(&workspace);
    return ok;
}

static bool average(const Tensor *means, const Tensor *planes, int64_t side, int64_t frames,
                    const Monitor *monitor, Error *error) {
    double *weights = allocate(2 * side, sizeof *weights, error);
    if (!weights) {
        return false;
    }
    for (int64_t tap = 0; tap < side; tap++) {
        weights[tap] = 1 / (double)side;
        weights[side + tap] = weights[tap] / (double)frames;
    }
    const Separable box = {square_window(side / 2), .weights = {NULL, weights, weights + side}};
    const bool ok =
        correlate_separable(means, planes, &box, (Border){BORDER_NEAREST, 0}, monitor, error);
    free(weights);
    return ok;
}

bool track_speckle(const Tensor *out, const Tensor *sample, const Tensor *reference,
                   Tracking *tracking, Range counted, const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Plan plan = plan_for(workspace.device, &sample->layout.shape, tracking);
    const Tensor planes = workspace_tensor(&workspace, DTYPE_FLOAT32, plan.planes);
    const Tensor means = workspace_tensor(&workspace, DTYPE_FLOAT32, plan.planes);
    Buffer *counter = workspace_take(&workspace, sizeof(cl_uint));
    const Tiling single = tiling_of(workspace.device, 1, 1, USUAL_ACROSS, " ");
    const Launch pick =
        launch_runs("image/speckle.cl", "pick", &single, size_of(&out->layout.shape));
    const Monitor stages[] = {monitor_part(monitor, 0, 0.4), monitor_part(monitor, 0.4, 0.7),
                              monitor_part(monitor, 0.7, 1)};
    cl_uint unfitted = 0;
    const bool ok =
        !workspace.failed && multiply(&planes, sample, reference, &plan, &stages[0], error) &&
        average(&means, &planes, tracking->window, plan.sample.dims[0], &stages[1], error) &&
        LAUNCH_IN_PARTS(
            workspace.device, &pick, 100 * (double)shape_count(&plan.planes), &stages[2], error,
            ARG_BUFFER(out->buffer), ARG_BUFFER(means.buffer), ARG_SIZE(out), ARG_SIZE(&means),
            ARG_INT(plan.reach), ARG_INT(tracking_reach(tracking)),
            ARG_INT2(counted.start, counted.start + counted.count), ARG_BUFFER(counter)) &&
        buffer_read(counter, &unfitted, sizeof unfitted, error);
    tracking->unfitted += unfitted;
    workspace_free(&workspace);
    return ok;
}
