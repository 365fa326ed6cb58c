#include "lib/pipeline/image_task.h"

enum { Z = 1, Y };

static int64_t halo_along(const ImageTask *self, int axis) {
    return min64(self->filter->halo[axis - Z], self->shape.dims[axis]);
}

static int64_t bytes_along(const ImageTask *self, int axis, int64_t rows) {
    const ImageFilter *filter = self->filter;
    Shape shape = self->shape;
    shape.dims[axis] = min64(rows, shape.dims[axis]);
    const bool is_whole = shape.dims[axis] == self->shape.dims[axis];
    const int64_t image = image_bytes(&shape) / shape.dims[0];
    const int64_t outputs = is_whole ? 0 : filter->components + (filter->seams != NULL);
    return (self->input_count * shape.dims[0] + outputs + filter->scratch_images) * image +
           (filter->scratch_bytes ? filter->scratch_bytes(filter->state, self->device, &shape)
                                  : 0) +
           SMALL_BUFFERS;
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const ImageTask *self = state;
    return bytes_along(self, self->axis, rows);
}

// Slices read and write best, but a slab of them may not fit where one of rows does.
static int choose_axis(const ImageTask *self) {
    const int64_t of_slices = bytes_along(self, Z, 1 + 4 * halo_along(self, Z));
    const bool rows_are_better = of_slices > self->device->budget.limit / 2 &&
                                 bytes_along(self, Y, 1 + 4 * halo_along(self, Y)) < of_slices / 2;
    return self->shape.dims[Z] == 1 || rows_are_better ? Y : Z;
}

// Puts the other end's rows where the halo passes an end.
static Tensor wrapped(const ImageTask *self, const Slab *slab, DType dtype, Workspace *workspace) {
    const int axis = self->axis;
    const int64_t halo = halo_along(self, axis);
    const int64_t before = halo - (slab->rows.start - slab->reach.start);
    const int64_t after = slab->rows.count + 2 * halo - slab->reach.count - before;
    const Tensor parts[] = {tensor_narrow(&slab->inputs[2], axis, range_of(halo - before, before)),
                            slab->inputs[0],
                            tensor_narrow(&slab->inputs[1], axis, range_of(0, after))};
    Shape shape = self->shape;
    shape.dims[axis] = slab->rows.count + 2 * halo;
    const Tensor whole = workspace_tensor(workspace, dtype, shape);
    for (int64_t i = 0, first = 0; !workspace->failed && i < 3; i++) {
        const int64_t count = parts[i].layout.shape.dims[axis];
        const Tensor place = tensor_narrow(&whole, axis, range_of(first, count));
        workspace->failed = count > 0 && !tensor_convert(&place, &parts[i], workspace->error);
        first += count;
    }
    return whole;
}

static bool check_finite(const Tensor *image, const char *field, Error *error) {
    Moments moments = {0};
    return moments_add(&moments, image, NULL, error) &&
           (moments.not_finite == 0 ||
            FAIL_AT(error, ERROR_INVALID_VALUE, field,
                    "\"%s\" holds NaN or infinity, which this would spread. Replace them first, as "
                    "evaluate does with \"where(isfinite(x), x, 0)\".",
                    field));
}

static bool take_inputs(const ImageTask *self, const Slab *slab, ImageSlab *image,
                        Workspace *workspace) {
    const ImageFilter *filter = self->filter;
    const bool wraps = self->has_ends && slab->rows.count < self->shape.dims[self->axis];
    bool ok = true;
    for (int i = 0; ok && i < self->input_count; i++) {
        const DType dtype = filter->takes_any_type ? slab->inputs[i].dtype : DTYPE_FLOAT32;
        image->inputs[i] = wraps ? wrapped(self, slab, dtype, workspace)
                                 : plain_tensor(workspace, &slab->inputs[i], dtype);
        ok = !workspace->failed &&
             (!filter->needs_finite ||
              check_finite(&image->inputs[i], self->fields[i], workspace->error));
    }
    const int64_t *dims = self->shape.dims;
    image->kept = box_all(&(Shape){3, {dims[1], dims[2], dims[3]}});
    image->kept.ranges[self->axis - Z] =
        range_of(wraps ? halo_along(self, self->axis) : slab->rows.start - slab->reach.start,
                 slab->rows.count);
    image->first[self->axis - Z] = slab->rows.start;
    return ok;
}

static bool filter_slab(void *state, const Slab *slab, Error *error) {
    ImageTask *self = state;
    const ImageFilter *filter = self->filter;
    Workspace workspace = {.device = self->device, .error = error};
    ImageSlab image = {.output = slab->output, .monitor = slab->monitor};
    bool ok = take_inputs(self, slab, &image, &workspace);
    Shape shape = image.inputs[0].layout.shape;
    shape.dims[0] = filter->components;
    const bool copies =
        filter->components > 0 &&
        !(shape_equal(&shape, &slab->output.layout.shape) && tensor_is_plain(&slab->output));
    if (ok && copies) {
        image.output = workspace_tensor(&workspace, filter->output_dtype, shape);
    }
    ok = ok && !workspace.failed && filter->apply(filter->state, &image, error);
    if (ok && copies) {
        const Range rows = image.kept.ranges[self->axis - Z];
        const Tensor kept = tensor_narrow(&image.output, self->axis, rows);
        ok = tensor_copy(&slab->output, &kept, NULL, error) &&
             (!filter->seams || seams_add(filter->seams, &image.output, self->axis, rows, error));
    }
    workspace_free(&workspace);
    return ok;
}

SlabTask image_task(ImageTask *self) {
    const ImageFilter *filter = self->filter;
    const int axis = self->axis = choose_axis(self);
    const int64_t halo = halo_along(self, axis);
    self->has_ends = filter->wraps && halo > 0 && 2 * halo < self->shape.dims[axis];
    SlabTask task = {self,
                     filter_slab,
                     scratch_bytes,
                     .more_inputs = self->has_ends ? 2 : self->input_count - 1,
                     .input_axes = {axis, axis, axis},
                     .output_axis = axis,
                     .halo = halo,
                     .whole = filter->seams && halo > 0 ? WHOLE_IF_IT_FITS : WHOLE_IF_IN_PLACE,
                     .output_dtype = filter->output_dtype,
                     .output_shape = self->shape};
    task.output_shape.dims[0] = filter->components;
    task.output_shape.ndim = filter->components > 0 ? 4 : 0;
    if (self->has_ends) {
        task.footprints[1] = task.footprints[2] = WHOLE_FOOTPRINT;
    }
    return task;
}
