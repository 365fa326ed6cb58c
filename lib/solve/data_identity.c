// Chambolle-Pock's data term |x - f|^2 / 2, where f is the noisy volume. The term is strongly
// convex and needs no dual variable. For TV, with the steps tau and sigma, an iteration is
//
//   x' = x + tau / (1 + tau) * (f - x + div p)
//   p' = project(p + sigma * grad(x + extrapolation * (x' - x)))
//
// where `project` limits the length of p to the weight. chambolle_pock.h names the other symbols.

#include "lib/device/runs.h"
#include "lib/solve/data_term.h"
#include "lib/solve/slice_values.h"

#include <stdlib.h>

// The steps do not depend on the scale of the data. These took the fewest iterations on phantoms
// and on reconstructions, with a lambda near the noise.
#define FIRST_STEP 1.0
#define CONVEXITY 0.35 // the strong convexity that the acceleration assumes; at most 1
#define TGV_STEP 0.1
#define SLOPE_STEP 0.02
// The runs of elements that one work-item processes in sequence.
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
    const Tensor *data, *result;
    Tensor f, x, spare_x;
    Buffer *spare_p, *extrapolated;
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
    self->launch = launch_runs("solve/denoise_variation.cl", "iterate", &self->tiling, grid);
    // Uncoupled slices stop one by one. The work-groups of a slice follow each other.
    const int64_t problems = axes == 2 ? self->size.s[2] : 1;
    self->space = space_of(packing_unmixed(problems),
                           (Shape){1, {self->launch.groups[0] / problems * self->launch.items[0]}});
}

static int64_t volume_bytes(const Denoiser *self) {
    return shape_count(&self->padded) * (int64_t)sizeof(float);
}

int64_t chambolle_pock_denoise_bytes(const Device *device, const Shape *shape,
                                     const Variation *variation) {
    Denoiser self = {.variation = variation};
    lay_out(&self, device, shape);
    const int64_t volumes = chambolle_pock_fields(variation) + 1 + variation_axes(variation) +
                            (shape_equal(shape, &self.padded) ? 0 : 2);
    return volumes * volume_bytes(&self) + tracker_bytes(self.space, self.space);
}

static bool iterate_first_order(Denoiser *self, PrimalDual *method, cl_float4 steps, Error *error) {
    const Tensor x = self->x;
    Buffer *p = method->p;
    self->x = self->spare_x;
    method->p = self->spare_p;
    self->spare_x = x;
    self->spare_p = p;
    return LAUNCH(self->device, &self->launch, error, ARG_BUFFER(self->x.buffer),
                  ARG_BUFFER(method->p), ARG_BUFFER(x.buffer), ARG_BUFFER(p),
                  ARG_BUFFER(self->f.buffer), ARG_BUFFER(method->tracker.active),
                  ARG(cl_int4, self->size), ARG(cl_float4, steps),
                  ARG_FLOAT(self->variation->weight), ARG_INT(self->variation->isotropic),
                  ARG_BUFFER(method->tracker.sums[0]));
}

static bool iterate_second_order(const Denoiser *self, const PrimalDual *method, cl_float4 steps,
                                 double w_step, Error *error) {
    const Variation *variation = self->variation;
    Launch primal = self->launch;
    Launch dual = self->launch;
    primal.kernel = "primal";
    dual.kernel = "dual";
    return LAUNCH(self->device, &primal, error, ARG_BUFFER(self->x.buffer), ARG_BUFFER(method->w),
                  ARG_BUFFER(self->extrapolated), ARG_BUFFER(method->p), ARG_BUFFER(method->s),
                  ARG_BUFFER(self->f.buffer), ARG_BUFFER(method->tracker.active),
                  ARG(cl_int4, self->size), ARG(cl_float4, steps), ARG_FLOAT(w_step)) &&
           LAUNCH(self->device, &dual, error, ARG_BUFFER(method->p), ARG_BUFFER(method->s),
                  ARG_BUFFER(self->extrapolated), ARG_BUFFER(self->x.buffer),
                  ARG_BUFFER(self->f.buffer), ARG(cl_int4, self->size), ARG(cl_float4, steps),
                  ARG_FLOAT(variation->weight), ARG_FLOAT(variation->ratio),
                  ARG_INT(variation->isotropic), ARG_BUFFER(method->tracker.sums[0]));
}

static bool iterate(void *state, PrimalDual *method, StepLengths lengths, Error *error) {
    Denoiser *self = state;
    const cl_float4 steps = {{(float)(lengths.x / (1 + lengths.x)), (float)lengths.extrapolation,
                              (float)lengths.p, (float)lengths.s}};
    return (self->variation->ratio > 0 ? iterate_second_order(self, method, steps, lengths.w, error)
                                       : iterate_first_order(self, method, steps, error)) &&
           tracker_collect(&method->tracker, self->space, TOTAL_MISFIT, TOTAL_SIZE, error);
}

static Tensor without_padding(const Denoiser *self, const Tensor *padded) {
    return tensor_narrow(padded, self->padded.ndim - 1, range_of(0, self->size.s[0]));
}

static bool pad_rows(Denoiser *self, Workspace *workspace, Error *error) {
    self->f =
        tensor_dense(workspace_take(workspace, volume_bytes(self)), DTYPE_FLOAT32, self->padded);
    self->x = workspace_tensor(workspace, DTYPE_FLOAT32, self->padded);
    const Tensor within = without_padding(self, &self->f);
    return !workspace->failed && tensor_copy(&within, self->data, NULL, error);
}

static bool begin(void *state, PrimalDual *method, Error *error) {
    Denoiser *self = state;
    Workspace *workspace = &method->workspace;
    const int axes = variation_axes(self->variation);
    if (self->variation->ratio > 0) {
        self->extrapolated = workspace_take(workspace, (1 + axes) * volume_bytes(self));
    } else {
        self->spare_x = workspace_tensor(workspace, DTYPE_FLOAT32, self->padded);
        self->spare_p = workspace_buffer(workspace, axes * volume_bytes(self));
    }
    return !workspace->failed &&
           (shape_equal(&self->data->layout.shape, &self->padded) ||
            pad_rows(self, workspace, error)) &&
           tensor_copy(&self->x, &self->f, NULL, error);
}

static bool end(void *state, Error *error) {
    const Denoiser *self = state;
    const Tensor x = without_padding(self, &self->x);
    return x.buffer == self->result->buffer || tensor_copy(self->result, &x, NULL, error);
}

bool chambolle_pock_denoise(const Tensor *x, const Tensor *data, Problem problem,
                            const Variation *variation, Error *error) {
    Denoiser self = {variation, x->buffer->device, .data = data, .result = x, .f = *data, .x = *x};
    lay_out(&self, self.device, &data->layout.shape);
    problem.x = x->buffer;
    problem.domain = problem.range = self.space;
    problem.counted = range_of(0, self.space.packing.slices);
    double *weights = slice_values_new(self.space.packing, variation->weight, error);
    problem.weights = weights;
    const DataTerm term = {&self,
                           space_of(packing_unmixed(1), self.padded),
                           .x_step = variation->ratio > 0 ? TGV_STEP : FIRST_STEP,
                           .w_step = SLOPE_STEP,
                           .ascent = 1,
                           .convexity = CONVEXITY,
                           .begin = begin,
                           .iterate = iterate,
                           .end = end};
    const bool ok = weights && chambolle_pock_run(&problem, variation, &term, error);
    free(weights);
    return ok;
}
