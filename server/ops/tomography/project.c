// The projector: project, backproject and system_matrix.

#include "lib/projector/system_matrix.h"
#include "lib/recon/projection.h"
#include "lib/scan/frames.h"
#include "server/engine/matrices.h"
#include "server/ops/tomography/scan_params.h"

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

static const Param HEIGHT_PARAM[] = {
    {"height", &INTEGER_TYPE, .least = 1, .most = LONGEST_SIDE,
     .help = "The detector's rows. Default: the volume's slices."},
    {0},
};

// `geometry` lacks only its centres and its beam, and its angles unless a scan has them.
static bool plan_projection(Call *call, Direction direction, const BeamSpec *beam,
                            Geometry geometry, const Source *source, bool is_planar, Error *error) {
    Projection *self = call_new_state(call, sizeof *self, error);
    if (!self || !read_geometry(call, beam, geometry.height, &geometry, error)) {
        return false;
    }
    Description made = {
        .scan = {.is_known = true,
                 .values = VALUES_LINE_INTEGRALS,
                 .lost = beam->vectors ? LOST_BEAM : 0,
                 .angles = series_of(geometry.angles, geometry.view_count),
                 .centers = series_collapsed(series_of(geometry.centers, geometry.height))}};
    if (!aim_given_beam(call, beam, &geometry, &made.scan.beam, error)) {
        return false;
    }
    made.spacing_um[1] = made.spacing_um[2] =
        beam->has_cone ? cone_pixel_um(made.scan.beam.cone) : 0;
    *self = (Projection){call->plan.device, direction, geometry,
                         projector_choose(call->plan.device, &geometry, read_projector_spec(call)),
                         made};
    report_projector(call, &self->projector);
    return projection_plan(&call->plan, self, source, is_planar, error);
}

static int64_t read_width(Call *call, int64_t otherwise) {
    const int64_t width = param_integer(call->params, "width", otherwise);
    json_set_integer(call->used, "width", width);
    return width;
}

static bool project(Call *call, Error *error) {
    Source input;
    BeamSpec beam;
    if (!read_beam_spec(call, &(ScanFacts){0}, &beam, error) ||
        !input_open(call, "input", &input, error) ||
        !source_expect(&input, 2, 3, "(y, x) or (z, y, x)", error)) {
        return false;
    }
    const bool is_planar = input.selection.ndim == 2;
    if (is_planar) {
        selection_insert_axis(&input.selection, 0);
    }
    const Shape shape = source_shape(&input);
    const Geometry geometry = {shape.dims[1], shape.dims[2], read_width(call, shape.dims[2]),
                               .nz = shape.dims[0],
                               .height = param_integer(call->params, "height", shape.dims[0])};
    return check_side(&input, max64(shape.dims[0], max64(shape.dims[1], shape.dims[2])), error) &&
           plan_projection(call, PROJECT, &beam, geometry, &input, is_planar, error);
}

const Op PROJECT_OP = {
    .name = "project",
    .summary = "Project an image or a volume by Joseph's method, or by its Fourier form.",
    .gives = "A sinogram (angle, row, column), by default with as many angles as columns.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, WIDTH_PARAM, HEIGHT_PARAM, CENTER_PARAM,
                GIVEN_BEAM_PARAMS, VOXEL_PARAM, VECTORS_PARAM, DIRECT_METHOD_PARAM,
                PRECISION_PARAM}},
    .plan = project,
};

static bool backproject(Call *call, Error *error) {
    ScanSpec spec;
    Projections scan;
    if (!read_scan_spec(call, FOR_LINE_INTEGRALS, &spec, error) ||
        !projections_open(&call->plan, &spec, &scan, error)) {
        return false;
    }
    report_projections(call, &scan);
    angles_warn_if_assumed(&call->plan, &scan.angles, &scan.frames);
    const Shape shape = source_shape(&scan.frames);
    if (read_size(call).ndim == 0) {
        json_set_integer(call->used, "size", shape.dims[2]);
    }
    const Shape size =
        read_size(call).ndim > 0 ? read_size(call) : (Shape){2, {shape.dims[2], shape.dims[2]}};
    const Geometry geometry = {size.dims[0],           size.dims[1],        shape.dims[2],
                               shape.dims[0],          scan.angles.radians, .nz = spec.beam.depth,
                               .height = shape.dims[1]};
    return plan_projection(call, BACKPROJECT, &spec.beam, geometry, &scan.frames, scan.is_planar,
                           error);
}

const Op BACKPROJECT_OP = {
    .name = "backproject",
    .summary = "Apply the exact transpose of project: no filter, scale, mask or logarithm.",
    .gives = "Slices (z, y, x), one for each row.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SIZE_PARAM, CENTER_PARAM,
                GIVEN_BEAM_PARAMS, VOXEL_PARAM, DEPTH_PARAM, VECTORS_PARAM, DIRECT_METHOD_PARAM,
                PRECISION_PARAM}},
    .plan = backproject,
};

static const Param MATRIX_PARAMS[] = {
    {"size", &SIZE_TYPE, .required = true, .least = 1, .most = LONGEST_SIDE,
     .help = "Of the image: n or [ny, nx]."},
    {"center", &NUMBER_TYPE, CENTER_BOUNDS,
     .help = "The column of the rotation axis. Default: the middle."},
    {0},
};

typedef struct {
    Geometry geometry;
    Matrix *matrix;
} MatrixMaking;

static bool fill_matrix(void *state, Pass *pass, Error *error) {
    (void)pass;
    const MatrixMaking *self = state;
    SystemMatrix system = {0};
    bool ok = system_matrix_count(&system, self->matrix->call->plan.device, &self->geometry, error);
    self->matrix->csr.shape = system.csr.shape;
    ok = ok && matrix_allocate(self->matrix, error);
    system.csr.buffer = self->matrix->csr.buffer;
    ok = ok && system_matrix_fill(&system, error);
    system_matrix_release(&system);
    return ok;
}

static bool system_matrix(Call *call, Error *error) {
    const Shape size = read_size(call);
    MatrixMaking *self = call_new_state(call, sizeof *self, error);
    if (!self) {
        return false;
    }
    self->geometry =
        (Geometry){size.dims[0], size.dims[1], .width = read_width(call, size.dims[1])};
    return read_geometry(call, &(BeamSpec){0}, 1, &self->geometry, error) &&
           (self->matrix = matrix_new(call, (CsrShape){0}, error)) &&
           plan_add_step(&call->plan, fill_matrix, self, error) &&
           plan_matrix_output(self->matrix, error);
}

const Op SYSTEM_MATRIX_OP = {
    .name = "system_matrix",
    .summary = "Give the projector of one slice as a CSR matrix.",
    .gives = "A CSR array with a row for each (angle, column) and a column for each (y, x), and "
             "its nnz.",
    .params = {{OUTPUT_PARAM, MATRIX_PARAMS, ANGLE_PARAMS, WIDTH_PARAM}},
    .plan = system_matrix,
};
