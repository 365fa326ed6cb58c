#include "lib/linop/gradient.h"

#include "lib/base/system.h"
#include "lib/device/runs.h"

#include <math.h>

typedef struct {
    Linop linop;
    Gradient gradient;
    Shape volume;
} GradientOperator;

int64_t gradient_components(Gradient gradient, bool of_range) {
    const int64_t axes = gradient.axes;
    const int64_t by_order[] = {1, axes, axes * (axes + 1) / 2};
    return by_order[gradient.symmetric + of_range];
}

static bool apply(const GradientOperator *self, bool transposed, Buffer *to, const Buffer *from,
                  Error *error) {
    Device *device = to->device;
    const Gradient gradient = self->gradient;
    const cl_int4 size = size_of(&self->volume);
    const int width = size.s[0] % run_width(device, 4) ? 1 : run_width(device, 4);
    const Tiling tiling =
        tiling_of(device, width, 1, USUAL_ACROSS, "-DAXES=%d -DSECOND_ORDER=0", gradient.axes);
    const Launch launch = launch_runs("linop/differences.cl", "differentiate", &tiling, size);
    return LAUNCH(device, &launch, error, ARG_BUFFER(to), ARG_BUFFER(from), ARG(cl_int4, size),
                  ARG_INT(gradient.symmetric), ARG_INT(transposed),
                  ARG_FLOAT(transposed ? -gradient.gain : gradient.gain));
}

static bool forward(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    return apply((GradientOperator *)linop, false, to, from, error);
}

static bool adjoint(Linop *linop, Buffer *to, const Buffer *from, Error *error) {
    return apply((GradientOperator *)linop, true, to, from, error);
}

// A plain difference has two terms. A symmetric one has at most four, each divided by sqrt(2).
static bool magnitudes(Linop *linop, Buffer *of_rows, Buffer *of_columns, Error *error) {
    const Gradient gradient = ((GradientOperator *)linop)->gradient;
    const double of_two = 2 * fabs(gradient.gain);
    return buffer_fill(of_rows, (float)(of_two * (gradient.symmetric ? M_SQRT2 : 1)),
                       range_of(0, space_floats(linop->range)), error) &&
           buffer_fill(of_columns, (float)(of_two * gradient.axes),
                       range_of(0, space_floats(linop->domain)), error);
}

static Space space_with(int64_t components, Shape volume) {
    const int64_t *dims = volume.dims;
    return components == 1
               ? space_of(packing_unmixed(dims[0]), (Shape){2, {dims[1], dims[2]}})
               : space_of(packing_unmixed(1), (Shape){4, {components, dims[0], dims[1], dims[2]}});
}

Linop *gradient_new(Gradient gradient, Shape volume, Error *error) {
    GradientOperator *self = allocate(1, sizeof *self, error);
    if (self) {
        *self = (GradientOperator){{space_with(gradient_components(gradient, false), volume),
                                    space_with(gradient_components(gradient, true), volume),
                                    forward, adjoint, magnitudes, NULL},
                                   gradient,
                                   volume};
    }
    return (Linop *)self;
}
