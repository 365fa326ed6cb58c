#include "server/ops/images/strength.h"

#include <math.h>

#define SAMPLED_SLICES 4
#define SAMPLED_PIXELS (256 * KIB)
#define SAMPLED_COLUMNS 8192
#define FEWEST_SAMPLED_ROWS 24

static Range middle_of(int64_t all, int64_t most) {
    return range_of((all - min64(all, most)) / 2, min64(all, most));
}

static Shape sample_shape(const Pass *pass) {
    const Shape sample = source_shape(&pass->sources[0]);
    return (Shape){3, {sample.dims[1], sample.dims[2], sample.dims[3]}};
}

static bool settle_depth(void *state, Pass *pass, Error *error) {
    const Shape shape = sample_shape(pass);
    return noise_between_slices(pass->numbers, &shape, &((Strength *)state)->found, error);
}

static bool settle_strength(void *state, Pass *pass, Error *error) {
    Strength *self = state;
    const StrengthRules *rules = self->rules;
    double in_images = rules->given_in_images * self->noise;
    double in_volumes = rules->given_in_volumes * self->noise;
    if (pass->numbers) {
        const Shape shape = sample_shape(pass);
        if (!noise_estimate(pass->numbers, &shape, &self->found, error)) {
            return false;
        }
        self->noise = self->found.deviation;
        in_images = noise_apply(&self->found, &rules->in_images);
        in_volumes = noise_apply(&self->found, &rules->in_volumes);
    }
    if (self->noise == 0 && isnan(self->strength)) {
        CALL_WARN(self->call,
                  "No noise was found%s, so nothing was removed. Give \"%s\" to smooth anyway.",
                  self->is_narrow ? " in slices too narrow for an estimate" : "", rules->name);
    }
    self->usual = in_volumes + (in_images - in_volumes) / self->slices;
    self->strength = isnan(self->strength) ? self->usual : self->strength;
    json_set_number(self->call->result, "noise", self->noise);
    json_set_number(self->call->result, rules->name, self->strength);
    return true;
}

// A band through the middle of some slices, whatever the slabs will be.
static bool plan_sample(Strength *self, const ImageSource *image, Range slices, PassStep conclude,
                        Error *error) {
    const int64_t *dims = image->shape.dims;
    const Range columns = middle_of(dims[3], SAMPLED_COLUMNS);
    const int64_t rows = max64(SAMPLED_PIXELS / slices.count / columns.count, FEWEST_SAMPLED_ROWS);
    Pass pass = {self, .conclude = conclude, .sources = {source_narrow(&image->source, 1, slices)}};
    Selection *sample = &pass.sources[0].selection;
    selection_narrow(sample, 2, middle_of(dims[2], rows));
    selection_narrow(sample, 3, columns);
    pass.numbers = plan_allocate(&self->call->plan, box_count(&sample->box), sizeof(double), error);
    return pass.numbers && plan_add(&self->call->plan, &pass, error);
}

bool plan_strength(Call *call, const ImageSource *image, const StrengthRules *rules,
                   bool couples_slices, Strength *self, Error *error) {
    const int64_t *dims = image->shape.dims;
    const int64_t slices = min64(dims[1], SAMPLED_SLICES);
    *self = (Strength){call,
                       rules,
                       couples_slices ? (double)dims[1] : 1,
                       .noise = param_number(call->params, "noise", NAN),
                       param_number(call->params, rules->name, NAN),
                       .is_narrow = min64(dims[2], dims[3]) < LEAST_NOISE_SIDE};
    if (!isnan(self->noise)) {
        return plan_add_step(&call->plan, settle_strength, self, error);
    }
    return (self->slices < SLICES_FOR_DEPTH ||
            plan_sample(self, image, middle_of(dims[1], SAMPLED_SLICES), settle_depth, error)) &&
           plan_sample(self, image, (Range){dims[1] / slices / 2, dims[1] / slices, slices},
                       settle_strength, error);
}
