// The projector: project, backproject and system_matrix.

#include "lib/linop/interleave.h"
#include "lib/linop/system_matrix.h"
#include "lib/recon/projection.h"
#include "server/ops/delivery.h"
#include "server/ops/matrices.h"
#include "server/ops/scan_input.h"

static const Param CENTER_PARAM[] = {
    {"center", &CENTERS_TYPE, CENTER_BOUNDS,
     .help =
         "The column of the rotation axis, or a list with one for each row. Default: the middle."},
    {0},
};

static const Param WIDTH_PARAM[] = {
    {"width", &INTEGER_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "The detector's columns. Default: the image's."},
    {0},
};

static bool compute(void *projection, const Slab *slab, Error *error) {
    return projection_run(projection, slab->rows.start, &slab->output, &slab->inputs[0],
                          &slab->monitor, error);
}

static int64_t scratch_bytes(void *projection, int64_t rows) {
    return projection_bytes(projection, rows);
}

static bool stream(Call *call, Projection *self, const Input *input, bool is_planar, Error *error) {
    const bool forward = self->direction == PROJECT;
    Geometry *geometry = &self->geometry;
    const int64_t rows = input_shape(input).dims[forward ? 0 : 1];
    if (!geometry_read_centers(call, range_of(0, rows), rows, (double)(geometry->width - 1) / 2,
                               geometry, error)) {
        return false;
    }
    self->wants_halves = settle_precision(call, geometry, rows);
    const SlabTask task = {self,
                           compute,
                           scratch_bytes,
                           .input_axes = {!forward},
                           .output_axis = forward,
                           .granule = packing_granule(self->wants_halves),
                           .output_shape =
                               forward ? (Shape){3, {geometry->view_count, rows, geometry->width}}
                                       : (Shape){3, {rows, geometry->ny, geometry->nx}}};
    const Product product = {.shape =
                                 shape_for_users(task.output_shape, task.output_axis, is_planar),
                             .angles = forward ? geometry->angles : NULL};
    return stream_to_output(call, &task, input, &product, error);
}

static bool project(Call *call, Error *error) {
    Input input;
    if (!input_open(call, "input", &input, error) ||
        !input_expect(&input, 2, 3, "(y, x) or (z, y, x)", error)) {
        return false;
    }
    const bool is_planar = input.selection.ndim == 2;
    if (is_planar) {
        selection_insert_axis(&input.selection, 0);
    }
    const Shape shape = input_shape(&input);
    const int64_t width = param_integer(call->params, "width", shape.dims[2]);
    json_set_integer(call->params, "width", width);
    Projection self = {call->device, PROJECT,
                       .geometry = {.ny = shape.dims[1], .nx = shape.dims[2], .width = width}};
    bool assumed = false;
    return check_side(&input, max64(shape.dims[0], max64(shape.dims[1], shape.dims[2])), error) &&
           geometry_read_angles(call, &(AngleNeeds){.usual_count = width}, &self.geometry, &assumed,
                                error) &&
           stream(call, &self, &input, is_planar, error);
}

const Op PROJECT_OP = {
    .name = "project",
    .summary = "Project an image or a volume by Joseph's method.",
    .gives = "A sinogram (angle, row, column), by default with as many angles as columns.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, WIDTH_PARAM, CENTER_PARAM,
                PRECISION_PARAM}},
    .run = project,
};

static bool backproject(Call *call, Error *error) {
    Projection self = {.device = call->device, .direction = BACKPROJECT};
    ScanInput input;
    bool assumed = false;
    if (!scan_input_open(call, &input, &self.geometry, &assumed, error)) {
        return false;
    }
    if (assumed && input.frames.file) {
        warn_of_assumed_angles(call, &self.geometry);
    }
    geometry_read_size(call, &self.geometry);
    return stream(call, &self, &input.frames, input.is_planar, error);
}

const Op BACKPROJECT_OP = {
    .name = "backproject",
    .summary = "Apply the exact transpose of project: no filter, scale, mask or logarithm.",
    .gives = "Slices (z, y, x), one for each row.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SIZE_PARAM, CENTER_PARAM,
                PRECISION_PARAM}},
    .run = backproject,
};

static const Param MATRIX_PARAMS[] = {
    {"size", &SIZE_TYPE, .required = true, .least = 1, .most = LONGEST_SIDE,
     .help = "Of the image: n or [ny, nx]."},
    {"center", &NUMBER_TYPE, CENTER_BOUNDS,
     .help = "The column of the rotation axis. Default: the middle."},
    {0},
};

static bool system_matrix(Call *call, Error *error) {
    Geometry geometry = {0};
    geometry_read_size(call, &geometry);
    geometry.width = param_integer(call->params, "width", geometry.nx);
    json_set_integer(call->params, "width", geometry.width);
    bool assumed = false;
    SystemMatrix system = {0};
    Matrix matrix = {0};
    bool ok = geometry_read_angles(call, &(AngleNeeds){.usual_count = geometry.width}, &geometry,
                                   &assumed, error) &&
              geometry_read_centers(call, range_of(0, 1), 1, (double)(geometry.width - 1) / 2,
                                    &geometry, error) &&
              system_matrix_count(&system, call->device, &geometry, error) &&
              matrix_create(call, system.csr.shape, &matrix, error);
    system.csr.buffer = matrix.csr.buffer;
    ok = ok && system_matrix_fill(&system, error);
    system_matrix_release(&system);
    return ok && matrix_deliver(call, &matrix, error);
}

const Op SYSTEM_MATRIX_OP = {
    .name = "system_matrix",
    .summary = "Give the projector of one slice as a CSR matrix.",
    .gives = "A CSR array with a row for each (angle, column) and a column for each (y, x), and "
             "its nnz.",
    .params = {{OUTPUT_PARAM, MATRIX_PARAMS, ANGLE_PARAMS, WIDTH_PARAM}},
    .run = system_matrix,
};
