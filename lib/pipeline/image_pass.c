#include "lib/pipeline/image_pass.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// From the least value to the greatest. Sums of squares then keep well within float32.
#define NARROWEST_SPAN 1e-15
#define WIDEST_SPAN 1e15

enum { Z = 1, Y };

typedef struct {
    ImageFilter filter;
    Device *device;
    ImageSource images[2];
    int input_count;
    Shape shape;       // of each input
    Moments values[2]; // of the slabs so far, for a filter that squares

    int axis;      // that slabs cut
    bool has_ends; // The first and the last `halo` rows of the input follow it as two more sources.
} ImageTask;

bool image_from(const Source *source, int axes, ImageSource *image, Error *error) {
    *image = (ImageSource){*source, .axes = axes};
    Selection *selection = &image->source.selection;
    if (selection->ndim == axes) {
        selection_insert_axis(selection, 0);
    }
    while (selection->ndim < 4) {
        selection_insert_axis(selection, 1);
    }
    image->shape = selection_shape(selection);
    for (int axis = 0; axis < 4; axis++) {
        if (image->shape.dims[axis] > LONGEST_IMAGE_SIDE) {
            return FAIL_AT(error, ERROR_TOO_LARGE, source->field,
                           "\"%s\" has a side of %" PRId64 ", and the most is %d.", source->field,
                           image->shape.dims[axis], LONGEST_IMAGE_SIDE);
        }
    }
    return true;
}

Shape image_shape_for_users(const Shape *shape, int axes) {
    Shape seen = {shape->dims[0] > 1, {shape->dims[0]}};
    for (int axis = 4 - axes; axis < 4; axis++) {
        seen.dims[seen.ndim++] = shape->dims[axis];
    }
    return seen;
}

static int64_t halo_along(const ImageTask *self, int axis) {
    return min64(self->filter.halo[axis - Z], self->shape.dims[axis]);
}

static int64_t bytes_along(const ImageTask *self, int axis, int64_t rows) {
    const ImageFilter *filter = &self->filter;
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

// Slabs of slices are read and written fastest, but may not fit where slabs of rows do.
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
    const ImageFilter *filter = &self->filter;
    const bool wraps = self->has_ends && slab->rows.count < self->shape.dims[self->axis];
    bool ok = true;
    for (int i = 0; ok && i < self->input_count; i++) {
        const DType dtype = filter->takes_any_type ? slab->inputs[i].dtype : DTYPE_FLOAT32;
        image->inputs[i] = wraps ? wrapped(self, slab, dtype, workspace)
                                 : plain_tensor(workspace, &slab->inputs[i], dtype);
        ok = !workspace->failed &&
             (!filter->needs_finite ||
              check_finite(&image->inputs[i], self->images[i].source.field, workspace->error));
    }
    const int64_t *dims = self->shape.dims;
    image->kept = box_all(&(Shape){3, {dims[1], dims[2], dims[3]}});
    image->kept.ranges[self->axis - Z] =
        range_of(wraps ? halo_along(self, self->axis) : slab->rows.start - slab->reach.start,
                 slab->rows.count);
    image->first[self->axis - Z] = slab->rows.start;
    return ok;
}

static bool check_span(const Moments *values, bool is_complete, const char *field, Error *error) {
    const double span = values->greatest - values->least;
    return (span <= WIDEST_SPAN && (span >= NARROWEST_SPAN || span == 0 || !is_complete)) ||
           FAIL_AT(
               error, ERROR_INVALID_VALUE, field,
               "\"%s\" runs from %.3g to %.3g, and float32 cannot hold the squares of such "
               "differences. Bring it nearer to 1 with evaluate, as in \"x * %.0e\", or replace "
               "its outliers.",
               field, values->least, values->greatest, fmin(1 / span, 1e38));
}

// One slab may be faint in an array that is not, so only the last slab can tell that.
static bool check_squares(ImageTask *self, const Slab *slab, const ImageSlab *image, Error *error) {
    const bool is_last = slab->rows.start + slab->rows.count == self->shape.dims[self->axis];
    bool ok = true;
    for (int i = 0; ok && i < self->input_count; i++) {
        const Source *source = &self->images[i].source;
        ok = dtype_is_integer(source->dtype) ||
             (moments_add(&self->values[i], &image->inputs[i], NULL, error) &&
              check_span(&self->values[i], is_last, source->field, error));
    }
    return ok;
}

static bool filter_slab(void *state, const Slab *slab, Error *error) {
    ImageTask *self = state;
    const ImageFilter *filter = &self->filter;
    Workspace workspace = {.device = self->device, .error = error};
    ImageSlab image = {.output = slab->output, .monitor = slab->monitor};
    bool ok = take_inputs(self, slab, &image, &workspace) &&
              (!filter->squares || check_squares(self, slab, &image, error));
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

static bool settle(void *state, Pass *pass, Error *error) {
    (void)error;
    ImageTask *self = state;
    const ImageFilter *filter = &self->filter;
    const int axis = self->axis = choose_axis(self);
    const int64_t halo = halo_along(self, axis);
    self->has_ends = filter->wraps && halo > 0 && 2 * halo < self->shape.dims[axis];
    SlabTask task = {self,
                     filter_slab,
                     scratch_bytes,
                     .input_axes = {axis, axis, axis},
                     .output_axis = axis,
                     .halo = halo,
                     .whole = filter->seams && halo > 0 ? WHOLE_IF_IT_FITS : WHOLE_IF_IN_PLACE,
                     .output_dtype = filter->output_dtype,
                     .output_shape = self->shape};
    task.output_shape.dims[0] = filter->components;
    task.output_shape.ndim = filter->components > 0 ? 4 : 0;
    memset(pass->sources, 0, sizeof pass->sources);
    for (int i = 0; i < self->input_count; i++) {
        pass->sources[i] = self->images[i].source;
    }
    for (int end = 0; self->has_ends && end < 2; end++) {
        const Range rows = range_of(end * (self->shape.dims[axis] - halo), halo);
        pass->sources[1 + end] = source_narrow(&pass->sources[0], axis, rows);
        task.footprints[1 + end] = WHOLE_FOOTPRINT;
    }
    pass->task = task;
    pass->arithmetic = filter->operations * (double)shape_count(&self->shape);
    pass->intermediate = filter->intermediate;
    if (filter->components > 0 && !filter->intermediate) {
        pass->product = product_like(&pass->sources[0]);
        pass->product.dtype = filter->output_dtype;
        pass->product.shape = image_shape_for_users(&task.output_shape, self->images[0].axes);
        if (!filter->keeps_units) {
            description_forget_values(&pass->product.description);
        }
        if (filter->may_shift) {
            description_forget_center(&pass->product.description);
        }
    }
    return true;
}

static bool conclude(void *state, Pass *pass, Error *error) {
    const ImageFilter *filter = &((ImageTask *)state)->filter;
    return !filter->conclude || filter->conclude(filter->state, pass, error);
}

ImageFilter *plan_add_filter(Plan *plan, const ImageSource *images, int count,
                             const ImageFilter *filter, Error *error) {
    ImageTask *self = plan_allocate(plan, 1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    *self = (ImageTask){
        *filter, plan->device, {images[0], images[count - 1]}, count, .shape = images[0].shape};
    return plan_add(plan, &(Pass){self, settle, .conclude = conclude}, error) ? &self->filter
                                                                              : NULL;
}
