#include "lib/stitch/part.h"

#include <math.h>

#define KERNELS "stitch/parts.cl"

StitchPart part_for_slices(const StitchPart *part, Range slices) {
    const int64_t depth = source_shape(&part->source).dims[0];
    const int64_t start = (int64_t)part_footprint(part, slices.start).first;
    const int64_t first = clamp64(start, 0, depth - 1);
    StitchPart some = *part;
    some.source =
        source_narrow(&part->source, 0,
                      range_of(first, clamp64(start + slices.count + 3, first + 1, depth) - first));
    some.offset[0] += (double)first;
    return some;
}

Footprint part_footprint(const StitchPart *part, int64_t first) {
    return (Footprint){floor((double)first - part->offset[0]) - 1, 1, 4};
}

typedef struct {
    const Tensor *input;
    Buffer *reaches;
    cl_int4 size, shift;
    cl_float4 fraction;
} Placing;

#define PART_ARGUMENTS(placing)                                                                    \
    ARG_TENSOR((placing).input), ARG(cl_int4, (placing).size), ARG_BUFFER((placing).reaches),      \
        ARG(cl_int4, (placing).shift), ARG(cl_float4, (placing).fraction)

// For a kernel whose first slice is the task's row `row`. Free `reaches` afterwards.
static bool place(PartSlab from, int64_t row, Placing *placing, Error *error) {
    const Tensor *input = &from.slab->inputs[from.which];
    const int64_t *dims = input->layout.shape.dims;
    Device *device = input->buffer->device;
    *placing = (Placing){input, buffer_new(device, dims[0] * (int64_t)sizeof(float), error),
                         .size = {{(cl_int)dims[2], (cl_int)dims[1], (cl_int)dims[0], 0}}};
    for (int axis = 0; axis < 3; axis++) {
        const double start = -from.part->offset[axis];
        const int64_t moved =
            axis == 0 ? from.first + row - from.slab->input_rows[from.which].start : 0;
        placing->shift.s[2 - axis] = (cl_int)((int64_t)floor(start) + moved);
        placing->fraction.s[2 - axis] = (float)(start - floor(start));
    }
    const Launch launch =
        launch_lines(KERNELS, "measure_reach", tensor_input_option(input->dtype), dims[0], dims[1]);
    return placing->reaches && buffer_zero(placing->reaches, error) &&
           LAUNCH(device, &launch, error, ARG_BUFFER(placing->reaches), ARG_TENSOR(input),
                  ARG_INT2(dims[2], dims[1]));
}

bool part_bin(PartSlab from, const Tensor *out, int64_t bin, Error *error) {
    const int64_t *dims = out->layout.shape.dims;
    Placing placing;
    bool ok = place(from, from.slab->rows.start, &placing, error);
    const Launch launch = launch_lines(
        KERNELS, "bin_part", tensor_input_option(placing.input->dtype), dims[0] * dims[1], dims[2]);
    ok = ok && LAUNCH_IN_PARTS(out->buffer->device, &launch,
                               100 * (double)(shape_count(&out->layout.shape) * bin * bin),
                               &from.slab->monitor, error, ARG_TENSOR(out),
                               ARG_INT2(dims[2], dims[1]), ARG_INT(bin), PART_ARGUMENTS(placing));
    buffer_free(placing.reaches);
    return ok;
}

bool part_blend(PartSlab from, Buffer *totals, Error *error) {
    const StitchPart *part = from.part;
    const Range rows = from.slab->rows;
    const int64_t depth = source_shape(&part->source).dims[0];
    const double start = part->offset[0] - (double)(from.first + rows.start);
    const Range own = range_clip(range_of(llround(floor(start + 0.5)), depth), rows.count);
    if (own.count <= 0) {
        return true;
    }
    const Tensor out = tensor_narrow(&from.slab->output, 0, own);
    const int64_t *dims = out.layout.shape.dims;
    const double low = start - (double)own.start - 0.5;
    const cl_float2 ends = {{(float)low, (float)(low + (double)depth)}};
    const cl_float2 grey = {{(float)part->gain, (float)part->level}};
    Placing placing;
    bool ok = place(from, rows.start + own.start, &placing, error);
    const Launch launch =
        launch_lines(KERNELS, "blend_part", tensor_input_option(placing.input->dtype),
                     dims[0] * dims[1], dims[2]);
    ok = ok && LAUNCH(totals->device, &launch, error, ARG_TENSOR(&out), ARG_INT2(dims[2], dims[1]),
                      ARG_BUFFER(totals), ARG_LONG(own.start * dims[1] * dims[2]),
                      ARG(cl_float2, ends), ARG(cl_float2, grey), PART_ARGUMENTS(placing));
    buffer_free(placing.reaches);
    return ok;
}
