// affine and resample.

#include "server/ops/images/sampling.h"

#include <math.h>

#define SLACK 1e-3 // of a coordinate, for its rounding

static const Param AFFINE_PARAMS[] = {
    {"matrix", &TABLE_TYPE, .least = -1e9, .most = 1e9,
     .help = "The output's index i reads the input at matrix @ i + offset. Give its rows, its "
             "diagonal, or "
             "homogeneous rows with the offset. Default: the identity."},
    {"offset", &NUMBERS_TYPE, .least = -1e9, .most = 1e9,
     .help = "One, or one for each axis. Default: 0."},
    {"shape", &SHAPE_TYPE, .least = 1, .most = LONGEST_IMAGE_SIDE,
     .help = "The output's. Default: the input's."},
    {0},
};

static const Param RESAMPLE_PARAMS[] = {
    {"shape", &SHAPE_TYPE, .required = true, .least = 1, .most = LONGEST_IMAGE_SIDE,
     .help = "The output's."},
    {"grid_mode", &BOOLEAN_TYPE, .fallback = "false",
     .help = "Match the outer edges of the first and last pixels, and not their centres, as in "
             "scipy.ndimage.zoom."},
    {0},
};

typedef struct {
    Device *device;
    ImageSource image;
    Sampling sampling;
    AffineMap map;
    Shape shape;
    DType dtype;
    int axis; // of (z, y, x), that slabs cut
    Footprint footprint;
} Mapping;

static bool map_slab(void *state, const Slab *slab, Error *error) {
    const Mapping *self = state;
    Placement placement = {.whole = self->image.shape};
    placement.origin[self->axis] = slab->input_rows[0].start;
    placement.out_origin[self->axis] = slab->rows.start;
    Workspace workspace = {.device = self->device, .error = error};
    const Tensor image = plain_tensor(&workspace, &slab->inputs[0], slab->inputs[0].dtype);
    const Tensor out = plain_room(&workspace, &slab->output);
    const bool ok = !workspace.failed &&
                    interpolate_affine(&out, &image, &self->map, &placement, &self->sampling,
                                       &slab->monitor, error) &&
                    deliver_room(&slab->output, &out, error);
    workspace_free(&workspace);
    return ok;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Mapping *self = state;
    const double all = (double)self->image.shape.dims[1 + self->axis];
    const double read =
        fmin(fabs(self->footprint.step) * (double)rows + self->footprint.span + 2, all);
    const int64_t count = self->shape.dims[1 + self->axis];
    return (int64_t)(read / all * (double)shape_count(&self->image.shape)) *
               dtype_size(self->image.source.dtype) +
           (rows < count ? shape_count(&self->shape) / count * rows * dtype_size(self->dtype) : 0) +
           SMALL_BUFFERS;
}

// A border that reflects or wraps may need any row.
static Footprint footprint_along(const Mapping *self, int axis) {
    const double *row = self->map.matrix[axis];
    double first =
        self->map.offset[axis] + (row[0] + row[1] + row[2] - 1) * self->map.inset - SLACK;
    double span = 2 * SLACK;
    for (int other = 0; other < 3; other++) {
        const double length =
            other == axis ? 0 : row[other] * (double)(self->shape.dims[1 + other] - 1);
        first += fmin(length, 0);
        span += fabs(length);
    }
    const double length = row[axis] * (double)(self->shape.dims[1 + axis] - 1);
    const double count = (double)self->image.shape.dims[1 + axis];
    const bool stays_inside = first + fmin(length, 0) >= -2 * SLACK &&
                              first + span + fmax(length, 0) <= count - 1 + 2 * SLACK;
    const Border border = self->sampling.border;
    const bool stays_near = border_is_constant(border) || border.mode == BORDER_NEAREST ||
                            (stays_inside && !border_wraps(border));
    return stays_near && span < count ? (Footprint){first, row[axis], span + 2} : WHOLE_FOOTPRINT;
}

static bool open_mapping(Call *call, Mapping *self, Error *error) {
    *self = (Mapping){call->plan.device, .map = {.matrix = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    if (!image_open(call, "input", &self->image, error)) {
        return false;
    }
    self->shape = self->image.shape;
    return read_sampling(call, self->image.axes, self->image.source.dtype, &self->sampling,
                         &self->dtype, error) &&
           read_image_shape(call, self->image.axes, &self->shape, error);
}

// Slabs go along z, unless the map mixes that axis far more than y, as a turn about y does.
static bool plan_mapping(Call *call, Mapping *self, Error *error) {
    const int64_t *dims = self->image.shape.dims;
    const Footprint footprints[] = {footprint_along(self, 0), footprint_along(self, 1)};
    const double slices = fmin(footprints[0].span / (double)dims[1], 1);
    self->axis = self->image.axes == 2 ||
                 (slices > 0.25 && footprints[1].span / (double)dims[2] < slices / 2);
    self->footprint = footprints[self->axis];
    const SlabTask task = {self,
                           map_slab,
                           scratch_bytes,
                           .input_axes = {1 + self->axis},
                           .output_axis = 1 + self->axis,
                           .whole = WHOLE_IF_IN_PLACE,
                           .output_dtype = self->dtype,
                           .output_shape = self->shape,
                           .footprints = {self->footprint},
                           .rows = self->shape.dims[1 + self->axis]};
    const Product product = {self->dtype, image_shape_for_users(&self->shape, self->image.axes),
                             "output",
                             .description.units = source_describe(&self->image.source).units};
    return plan_add(&call->plan,
                    &(Pass){.task = task, .sources = {self->image.source}, .product = product},
                    error);
}

static bool read_matrix(const Call *call, int axes, AffineMap *map, Error *error) {
    const cJSON *matrix = json_get(call->params, "matrix");
    const bool is_diagonal = matrix && cJSON_IsNumber(matrix->child);
    const int columns = matrix ? list_length(matrix->child) : 0;
    const bool has_offset = columns == axes + 1;
    const int first = 3 - axes;
    bool ok = !matrix ||
              ((is_diagonal || columns == axes || has_offset) &&
               (list_length(matrix) == axes || (has_offset && list_length(matrix) == axes + 1)));
    int index = first;
    for (const cJSON *row = matrix ? matrix->child : NULL; ok && row; row = row->next, index++) {
        double values[4] = {0};
        ok = list_length(row) == columns;
        list_read(ok ? row : NULL, values + (is_diagonal ? index : first));
        if (index == 3) {
            ok = ok && values[0] == 0 && values[1] == 0 && values[2] == 0 && values[3] == 1;
            continue;
        }
        for (int column = first; column < 3; column++) {
            map->matrix[index][column] = values[column];
        }
        map->offset[index] = values[3];
    }
    if (!ok) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "matrix",
                       "For %d axes, \"matrix\" must be %d numbers, %d rows of %d, or such rows "
                       "with the offset "
                       "after each, which the row (0, ..., 1) may follow.",
                       axes, axes, axes, axes);
    }
    return !has_offset || !json_get(call->params, "offset") ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "offset",
                   "The matrix holds an offset already. Give only one.");
}

static bool affine(Call *call, Error *error) {
    Mapping *self = call_new_state(call, sizeof *self, error);
    return self && open_mapping(call, self, error) &&
           read_matrix(call, self->image.axes, &self->map, error) &&
           read_per_axis(call, "offset", self->image.axes, self->map.offset, error) &&
           plan_mapping(call, self, error);
}

static bool resample(Call *call, Error *error) {
    Mapping *self = call_new_state(call, sizeof *self, error);
    if (!self || !open_mapping(call, self, error)) {
        return false;
    }
    const int ends = !param_flag(call->params, "grid_mode", false);
    self->map.inset = ends ? 0 : 0.5;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t steps = self->shape.dims[1 + axis] - ends;
        self->map.matrix[axis][axis] =
            steps ? (double)(self->image.shape.dims[1 + axis] - ends) / (double)steps : 1;
    }
    return plan_mapping(call, self, error);
}

const Op AFFINE_OP = {
    .name = "affine",
    .summary = "Shift, turn, scale or shear, as scipy.ndimage.affine_transform does.",
    .gives = "The transformed array.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, AFFINE_PARAMS, ORDER_PARAM, CONSTANT_BORDER}},
    .plan = affine,
};

const Op RESAMPLE_OP = {
    .name = "resample",
    .summary = "Stretch or shrink to a shape, as scipy.ndimage.zoom does. Smooth first where you "
               "shrink noisy data.",
    .gives = "The resampled array.",
    .params = {{INPUT_PARAM, OUTPUT_PARAM, RESAMPLE_PARAMS, ORDER_PARAM}},
    .plan = resample,
};
