#include "lib/device/runs.h"
#include "lib/solve/chambolle_pock.h"
#include "lib/solve/tracker.h"

#include <math.h>

// The steps do not depend on the scale of the data. These took the fewest iterations on phantoms
// and on reconstructions, with a lambda near the noise.
#define FIRST_STEP 1.0
#define CONVEXITY 0.35 // that the acceleration counts on; at most 1
#define TGV_STEP 0.1
#define SLOPE_STEP 0.02
// The sites that an item walks through.
#define GPU_DEPTH 16
#define CPU_DEPTH 64

typedef struct {
    const Variation *variation;
    Device *device;
    Tiling tiling;
    Launch launch;
    cl_int4 size;
    Shape padded;
    Space space;
    Tracker tracker;
    double step;
    Tensor f, x, spare_x;
    Buffer *p, *spare_p, *w, *s, *leaps;
} Denoiser;

static void lay_out(Denoiser *self, const Device *device, const Shape *shape) {
    const int axes = variation_axes(self->variation);
    const bool is_second_order = self->variation->ratio > 0;
    const bool on_gpu = device->gpu_kernels;
    const int depth = on_gpu ? GPU_DEPTH / (axes == 3 ? 1 : 4) : CPU_DEPTH;
    const int walk = on_gpu ? 0 : axes - 1;
    self->tiling = tiling_of(device, run_width(device, 4), 1, on_gpu ? USUAL_ACROSS : 1,
                             "-DAXES=%d -DSECOND_ORDER=%d -DWALK=%d -DDEPTH=%d", axes,
                             is_second_order, walk, depth);
    self->size = size_of(shape);
    self->padded = *shape;
    self->padded.dims[shape->ndim - 1] = round_up(self->size.s[0], self->tiling.width);
    cl_int4 grid = self->size;
    grid.s[axes - 1 - walk] = (cl_int)divide_up(grid.s[axes - 1 - walk], depth);
    self->launch = launch_runs("denoise_variation.cl", "iterate", &self->tiling, grid);
    self->space = (Space){packing_unmixed(1), self->launch.groups[0] * self->launch.items[0]};
}

static int64_t volume_bytes(const Denoiser *self) {
    return shape_count(&self->padded) * (int64_t)sizeof(float);
}

int64_t chambolle_pock_denoise_bytes(const Device *device, const Shape *shape,
                                     const Variation *variation) {
    Denoiser self = {.variation = variation};
    lay_out(&self, device, shape);
    const int64_t axes = variation_axes(variation);
    const int64_t volumes = 1 + 2 * axes +
                            (variation->ratio > 0 ? axes + axes * (axes + 1) / 2 : 0) +
                            (shape_equal(shape, &self.padded) ? 0 : 2);
    return volumes * volume_bytes(&self) + tracker_bytes(self.space, self.space);
}

static bool iterate_first_order(Denoiser *self, Error *error) {
    const double step = self->step;
    const double slowing = 1 / sqrt(1 + 2 * CONVEXITY * step);
    self->step *= slowing;
    const cl_float4 steps = {{(float)(step / (1 + step)), (float)(1 + slowing),
                              (float)(1 / (4 * variation_axes(self->variation) * self->step))}};
    const Tensor x = self->x;
    Buffer *p = self->p;
    self->x = self->spare_x;
    self->p = self->spare_p;
    self->spare_x = x;
    self->spare_p = p;
    return LAUNCH(self->device, &self->launch, error, ARG_BUFFER(self->x.buffer),
                  ARG_BUFFER(self->p), ARG_BUFFER(x.buffer), ARG_BUFFER(p),
                  ARG_BUFFER(self->f.buffer), ARG_BUFFER(self->tracker.active),
                  ARG(cl_int4, self->size), ARG(cl_float4, steps),
                  ARG_FLOAT(self->variation->weight), ARG_INT(self->variation->isotropic),
                  ARG_BUFFER(self->tracker.sums[0]));
}

// The slopes' problem is not strongly convex, so these steps stay as they are.
static bool iterate_second_order(const Denoiser *self, Error *error) {
    const Variation *variation = self->variation;
    const double norm = 4 * variation_axes(variation); // of a difference operator, squared
    const cl_float4 steps = {{(float)(TGV_STEP / (1 + TGV_STEP)), 2,
                              (float)(1 / (norm * TGV_STEP + 2 * SLOPE_STEP)),
                              (float)(1 / (2 * norm * SLOPE_STEP))}};
    Launch primal = self->launch;
    Launch dual = self->launch;
    primal.kernel = "primal";
    dual.kernel = "dual";
    return LAUNCH(self->device, &primal, error, ARG_BUFFER(self->x.buffer), ARG_BUFFER(self->w),
                  ARG_BUFFER(self->leaps), ARG_BUFFER(self->p), ARG_BUFFER(self->s),
                  ARG_BUFFER(self->f.buffer), ARG_BUFFER(self->tracker.active),
                  ARG(cl_int4, self->size), ARG(cl_float4, steps), ARG_FLOAT(SLOPE_STEP)) &&
           LAUNCH(self->device, &dual, error, ARG_BUFFER(self->p), ARG_BUFFER(self->s),
                  ARG_BUFFER(self->leaps), ARG_BUFFER(self->x.buffer), ARG_BUFFER(self->f.buffer),
                  ARG(cl_int4, self->size), ARG(cl_float4, steps), ARG_FLOAT(variation->weight),
                  ARG_FLOAT(variation->ratio), ARG_INT(variation->isotropic),
                  ARG_BUFFER(self->tracker.sums[0]));
}

static void take_buffers(Denoiser *self, Workspace *workspace) {
    const int64_t volume = volume_bytes(self);
    const int axes = variation_axes(self->variation);
    self->p = workspace_take(workspace, axes * volume);
    if (self->variation->ratio > 0) {
        self->w = workspace_take(workspace, axes * volume);
        self->s = workspace_take(workspace, axes * (axes + 1) / 2 * volume);
        self->leaps = workspace_take(workspace, (1 + axes) * volume);
    } else {
        self->spare_x = workspace_tensor(workspace, DTYPE_FLOAT32, self->padded);
        self->spare_p = workspace_tensor(workspace, DTYPE_FLOAT32,
                                         (Shape){1, {axes * shape_count(&self->padded)}})
                            .buffer;
    }
}

static Tensor without_padding(const Denoiser *self, const Tensor *padded) {
    return tensor_narrow(padded, self->padded.ndim - 1, range_of(0, self->size.s[0]));
}

static bool pad_rows(Denoiser *self, const Tensor *data, Workspace *workspace, Error *error) {
    self->f =
        tensor_dense(workspace_take(workspace, volume_bytes(self)), DTYPE_FLOAT32, self->padded);
    self->x = workspace_tensor(workspace, DTYPE_FLOAT32, self->padded);
    const Tensor within = without_padding(self, &self->f);
    return !workspace->failed && tensor_copy(&within, data, NULL, error);
}

bool chambolle_pock_denoise(const Tensor *x, const Tensor *data, Problem problem,
                            const Variation *variation, Error *error) {
    Workspace workspace = {.device = x->buffer->device, .error = error};
    Denoiser self = {.variation = variation,
                     .device = workspace.device,
                     .step = FIRST_STEP,
                     .f = *data,
                     .x = *x};
    lay_out(&self, self.device, &data->layout.shape);
    problem.domain = problem.range = self.space;
    problem.counted = range_of(0, 1);
    take_buffers(&self, &workspace);
    bool ok = tracker_begin(&self.tracker, &problem, &workspace, error) &&
              (shape_equal(&data->layout.shape, &self.padded) ||
               pad_rows(&self, data, &workspace, error)) &&
              tensor_copy(&self.x, &self.f, NULL, error);
    while (ok && tracker_goes_on(&self.tracker)) {
        ok = (variation->ratio > 0 ? iterate_second_order(&self, error)
                                   : iterate_first_order(&self, error)) &&
             tracker_collect(&self.tracker, self.space, TOTAL_MISFIT, TOTAL_SIZE, error) &&
             tracker_step(&self.tracker, variation->weight, error);
    }
    const Tensor result = without_padding(&self, &self.x);
    ok = ok && (result.buffer == x->buffer || tensor_copy(x, &result, NULL, error));
    tracker_release(&self.tracker);
    workspace_free(&workspace);
    return ok;
}
