#include "lib/image/match.h"
#include "lib/measure/histogram.h"
#include "server/ops/images/image.h"

#include <math.h>

static const Param MATCH_PARAMS[] = {
    {"template", &SOURCE_TYPE, .required = true,
     .help = "What to look for. A score belongs to the place of its index size // 2."},
    {"mask", &SOURCE_TYPE,
     .help = "Weights of the template's elements, in its shape. Default: all count alike."},
    {"rotations", &TABLE_TYPE, .least = -1e6, .most = 1e6,
     .help = "Turns to try, in degrees as for scipy.ndimage.rotate: each is an angle in the (y, x) "
             "plane, or "
             "three, in (y, x), then (z, x), then (y, x)."},
    {"best_rotation", &SINK_TYPE, .needs = "rotations",
     .help = "Where the index of each element's best rotation goes. Default: a name is made up."},
    {0},
};

typedef struct {
    Matching matching;
    double score; // the best so far
    int64_t position[3], rotation;
    int64_t places, unscored; // so far; the latter have the score 0
    Call *call;
    Intermediate both; // With rotations, this holds the scores and the best rotations.
} Search;

static bool read_mask(Call *call, const ImageSource *template, Matching *matching, Error *error) {
    const int64_t count = shape_count(&template->shape);
    const bool is_given = json_get(call->params, "mask") != NULL;
    ImageSource image;
    if (is_given && (!image_open(call, "mask", &image, error) ||
                     !source_expect_alike(&image.source, &template->source, error))) {
        return false;
    }
    double *mask = is_given ? image_read_small(call, &image, error)
                            : plan_allocate(&call->plan, count, sizeof *mask, error);
    double greatest = 0;
    for (int64_t i = 0; mask && i < count; i++) {
        mask[i] = is_given ? mask[i] : 1;
        greatest = fmax(greatest, mask[i]);
        if (mask[i] < 0) {
            return FAIL_AT(error, ERROR_INVALID_VALUE, "mask",
                           "\"mask\" holds weights, and one is negative.");
        }
    }
    // A mask's scale means nothing, and could take the sums out of float32's range.
    for (int64_t i = 0; mask && greatest > 0 && i < count; i++) {
        mask[i] /= greatest;
    }
    matching->mask = mask;
    return mask != NULL;
}

// The template gets a mean of 0 and a span of 1 within its mask.
static bool read_template(Call *call, const ImageSource *image, Matching *matching, Error *error) {
    ImageSource template;
    double *values = NULL;
    if (!image_open(call, "template", &template, error) ||
        !image_expect_axes(&template, image, error) ||
        !(values = image_read_small(call, &template, error)) ||
        !read_mask(call, &template, matching, error)) {
        return false;
    }
    double weight = 0;
    double sum = 0;
    double least = INFINITY;
    double greatest = -INFINITY;
    for (int64_t i = 0; i < shape_count(&template.shape); i++) {
        weight += matching->mask[i];
        sum += matching->mask[i] * values[i];
        least = matching->mask[i] > 0 ? fmin(least, values[i]) : least;
        greatest = matching->mask[i] > 0 ? fmax(greatest, values[i]) : greatest;
    }
    for (int64_t i = 0; i < shape_count(&template.shape); i++) {
        values[i] = (values[i] - sum / weight) / (greatest - least);
    }
    matching->axes = image->axes;
    matching->shape = template.shape;
    matching->template = values;
    return greatest > least ||
           FAIL_AT(error, ERROR_NO_SIGNAL, "template",
                   "The template is flat within its mask, so nothing can match it.");
}

static bool read_rotations(Call *call, Matching *matching, Error *error) {
    const cJSON *given = json_get(call->params, "rotations");
    matching->rotation_count = max64(list_length(given), 1);
    AffineMap *rotations =
        plan_allocate(&call->plan, matching->rotation_count, sizeof *rotations, error);
    const cJSON *item = given ? given->child : NULL;
    for (int64_t i = 0; rotations && i < matching->rotation_count;
         i++, item = item ? item->next : NULL) {
        double angles[3] = {0};
        if (list_length(item) > 1 && (list_length(item) != 3 || matching->axes != 3)) {
            return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "rotations",
                           "A rotation is one angle, or for a volume three.");
        }
        list_read(item, angles);
        rotations[i] = rotation_of(angles);
    }
    matching->rotations = rotations;
    return rotations != NULL;
}

static bool note_best(Search *self, const ImageSlab *slab, Error *error) {
    Box box = {4,
               {range_of(0, 1), slab->kept.ranges[0], slab->kept.ranges[1], slab->kept.ranges[2]}};
    const Tensor kept = tensor_box(&slab->output, &box);
    Workspace workspace = {.device = kept.buffer->device, .error = error};
    const Tensor scores = plain_tensor(&workspace, &kept, DTYPE_FLOAT32);
    Moments moments = {0};
    int64_t index = 0;
    self->places += box_count(&box);
    bool ok = !workspace.failed && moments_add(&moments, &scores, NULL, error) &&
              count_near_zero(&self->unscored, 0, &scores, error);
    if (ok && moments.greatest > self->score &&
        (ok = find_value(&scores, moments.greatest, &index, error))) {
        const Layout *layout = &slab->output.layout;
        int64_t offset = (layout->shape.dims[0] - 1) * layout->strides[0];
        for (int axis = 2; axis >= 0; index /= box.ranges[1 + axis--].count) {
            const int64_t place = index % box.ranges[1 + axis].count;
            self->position[axis] = slab->first[axis] + place;
            offset += (box.ranges[1 + axis].start + place) * layout->strides[1 + axis];
        }
        float rotation = 0;
        ok = buffer_read_at(kept.buffer, offset * (int64_t)sizeof rotation, &rotation,
                            sizeof rotation, error);
        self->score = moments.greatest;
        self->rotation = (int64_t)rotation;
    }
    workspace_free(&workspace);
    return ok;
}

static bool match_slab(void *state, const ImageSlab *slab, Error *error) {
    Search *self = state;
    return match_template(&slab->output, &slab->inputs[0], &self->matching, &slab->monitor,
                          error) &&
           note_best(self, slab, error);
}

static int64_t scratch_bytes(void *state, const Device *device, const Shape *shape) {
    return matching_bytes(device, shape, &((Search *)state)->matching);
}

static bool report_best(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    const Search *self = state;
    Call *call = self->call;
    const cJSON *rotations = json_get(call->params, "rotations");
    const Shape position = {4, {1, self->position[0], self->position[1], self->position[2]}};
    const Shape seen = image_shape_for_users(&position, self->matching.axes);
    if (2 * self->unscored > self->places) {
        CALL_WARN(call,
                  "At %.3g %% of the places the input is flat, or too faint beside its outliers or "
                  "a constant border, so they score 0. If the template may lie there, replace the "
                  "outliers or crop the input.",
                  100 * (double)self->unscored / (double)self->places);
    }
    json_set_number(call->result, "score", self->score);
    json_set(call->result, "position", json_shape(&seen));
    if (rotations) {
        json_set(call->result, "rotation",
                 cJSON_Duplicate(cJSON_GetArrayItem(rotations, (int)self->rotation), true));
    }
    return true;
}

static bool convert_slab(void *state, const Slab *slab, Error *error) {
    (void)state;
    return tensor_convert(&slab->output, &slab->inputs[0], error);
}

static bool plan_component(Search *self, const ImageSource *image, int index, Error *error) {
    const Source both = source_of_intermediate("input", &self->both);
    const Source own = source_narrow(&both, 0, range_of(index, 1));
    Pass pass = pass_copying(&own);
    pass.task.compute = convert_slab;
    pass.task.output_dtype = index ? DTYPE_INT32 : DTYPE_FLOAT32;
    pass.product = (Product){
        pass.task.output_dtype, image_shape_for_users(&image->shape, image->axes),
        index ? "best_rotation" : "output", .description = source_describe(&image->source)};
    description_forget_values(&pass.product.description);
    description_forget_center(&pass.product.description);
    return plan_add(&self->call->plan, &pass, error);
}

static bool plan_op(Call *call, Error *error) {
    ImageSource image;
    Search *self = call_new_state(call, sizeof *self, error);
    if (!self || !image_open(call, "input", &image, error) ||
        !read_template(call, &image, &self->matching, error) ||
        !read_rotations(call, &self->matching, error) ||
        !read_border(call, DTYPE_FLOAT32, &self->matching.border, error)) {
        return false;
    }
    const bool rotates = json_get(call->params, "rotations") != NULL;
    self->call = call;
    self->score = -INFINITY;
    self->both.shape = image.shape;
    self->both.shape.dims[0] = 2;
    const Window window = matching_window(&self->matching);
    ImageFilter filter = {self,
                          match_slab,
                          .scratch_bytes = scratch_bytes,
                          .wraps = border_wraps(self->matching.border),
                          .needs_finite = true,
                          .conclude = report_best,
                          .components = rotates ? 2 : 1,
                          .operations = 1000 * (double)self->matching.rotation_count,
                          .intermediate = rotates ? &self->both : NULL};
    window_reach(&window, filter.halo);
    return plan_add_filter(&call->plan, &image, 1, &filter, error) &&
           (!rotates ||
            (plan_component(self, &image, 0, error) && plan_component(self, &image, 1, error)));
}

const Op MATCH_TEMPLATE_OP = {
    .name = "match_template",
    .summary = "Find a template, by masked normalised correlation over its rotations.",
    .gives = "The best score at each place, from -1 to 1, and the index of that rotation; the best "
             "of all as score, position and rotation.",
    .params = {{FILTER_PARAMS, MATCH_PARAMS}},
    .plan = plan_op,
};
