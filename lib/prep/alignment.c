#include "lib/prep/alignment.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

// Mirrors AlignedView in kernels/prep/align.cl.
typedef struct {
    cl_int source;
    cl_float rows, columns;
} AlignedView;

bool alignment_plan(Alignment *alignment, Device *device, int64_t views, int64_t width,
                    const bool *is_skipped, const double *shifts, const double scales[2],
                    Error *error) {
    AlignedView *table = allocate(views, sizeof *table, error);
    if (!table) {
        return false;
    }
    double farthest = 0;
    alignment->view_count = 0;
    for (int64_t view = 0; view < views; view++) {
        const double rows = shifts ? shifts[2 * view] * scales[0] : 0;
        const double columns = shifts ? shifts[2 * view + 1] * scales[1] : 0;
        if (!is_skipped[view]) {
            table[alignment->view_count++] =
                (AlignedView){(cl_int)view, (float)rows, (float)columns};
            farthest = fmax(farthest, fabs(rows));
        }
    }
    const double lever = fmax(fabs(alignment->center), fabs((double)width - alignment->center));
    farthest += lever * fabs(tan(alignment->tilt)) / alignment->row_pitch;
    alignment->reach = farthest > 0 ? (int64_t)ceil(farthest) + 2 : 0;
    alignment->views =
        buffer_from(device, table, alignment->view_count * (int64_t)sizeof *table, error);
    free(table);
    return alignment->views != NULL;
}

// Rows keep their height on the axis, so the turn stretches them by 1 / cos(tilt).
bool alignment_apply(const Alignment *alignment, const Tensor *out, const Tensor *frames,
                     Range rows, double pivot_row, Error *error) {
    const int64_t *dims = out->layout.shape.dims;
    const double tilt = alignment->tilt;
    const cl_float4 turn = {{(float)(cos(tilt) - 1), (float)(tan(tilt) * alignment->row_pitch),
                             (float)(-sin(tilt) / alignment->row_pitch), 0}};
    const cl_float2 pivot = {{(float)alignment->center, (float)pivot_row}};
    const Launch launch = launch_lines("prep/align.cl", "align", NULL, dims[0] * dims[1], dims[2]);
    return LAUNCH(out->buffer->device, &launch, error, ARG_TENSOR(out), ARG_INT2(dims[2], dims[1]),
                  ARG_BUFFER(frames->buffer), ARG_INT(frames->layout.shape.dims[1]),
                  ARG_BUFFER(alignment->views), ARG_INT2(rows.start, rows.step),
                  ARG(cl_float2, pivot), ARG(cl_float4, turn));
}
