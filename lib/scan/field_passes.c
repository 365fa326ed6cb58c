// Averaging a scan's flats and darks.

#include "lib/scan/passes.h"

#include "lib/prep/fields.h"

#include <inttypes.h>
#include <string.h>

static bool average_slab(void *fields, const Slab *slab, Error *error) {
    return fields_average(fields, &slab->output, &slab->inputs[0], &slab->inputs[1], error);
}

static int64_t scratch_bytes(void *state, int64_t rows) {
    const Fields *fields = state;
    return (fields->flats.count + fields->darks.count) * (rows + 1) * (int64_t)sizeof(float) +
           (fields->eigenflats ? (int64_t)sizeof(Eigenflats) : 0);
}

static bool make_stack(Plan *plan, const Source *frames, FieldStack *stack, Error *error) {
    stack->count = frames->field ? source_shape(frames).dims[0] : 0;
    stack->used = plan_allocate(plan, stack->count, sizeof *stack->used, error);
    stack->levels = plan_allocate(plan, stack->count, sizeof *stack->levels, error);
    if (stack->used) {
        memset(stack->used, 1, (size_t)stack->count);
    }
    return stack->used && stack->levels;
}

typedef struct {
    Scan *scan;
    Sinograms *into;
    Fields fields;
    Intermediate means;
    bool is_screened;
} Averaging;

static bool settle(void *state, Pass *pass, Error *error) {
    (void)error;
    Averaging *self = state;
    self->fields.has_beam = false;
    self->means.shape = source_shape(&pass->sources[0]);
    self->means.shape.dims[0] =
        1 + fields_series_count(&self->fields) + self->scan->info.found->eigenflats.count;
    self->into->fields = source_of_intermediate("flats", &self->means);
    pass->task =
        (SlabTask){&self->fields,        average_slab,     scratch_bytes,
                   .input_axes = {1, 1}, .output_axis = 1, .output_shape = self->means.shape};
    return true;
}

static bool finds_strays(Plan *plan, Fields *fields) {
    const StrayFrames strays = fields_screen(fields);
    const struct {
        int64_t count, of;
        const char *fault;
    } kinds[] = {
        {strays.darks[1], fields->darks.count, "darks are bright, as if the shutter was open"},
        {strays.darks[0], fields->darks.count, "darks are blank, or much darker than the others"},
        {strays.flats[0], fields->flats.count, "flats are dim, as if the shutter was closed"},
        {strays.flats[1], fields->flats.count,
         "flats are saturated, or much brighter than the others"},
    };
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].count > 0) {
            PLAN_WARN(plan, "%" PRId64 " of the %" PRId64 " %s. They were left out.",
                      kinds[i].count, kinds[i].of, kinds[i].fault);
            found = true;
        }
    }
    return found;
}

static bool place_views(Scan *scan, const Fields *fields, Preparation *preparation, Error *error) {
    double *places = plan_allocate(scan->plan, preparation->view_count, sizeof *places, error);
    if (!places) {
        return false;
    }
    fields_place_views(fields, scan->info.fields.view_times, places, preparation->view_count);
    scan->info.flat_series = fields_series_count(fields);
    return (preparation->correction.flat_places =
                buffer_from_doubles(scan->plan->device, places, preparation->view_count, error));
}

// If some frames prove to be strays, the others are averaged again without them.
static bool conclude(void *state, Pass *pass, Error *error) {
    Averaging *self = state;
    pass->repeats = !self->is_screened && finds_strays(self->scan->plan, &self->fields);
    self->is_screened = true;
    return pass->repeats || !self->scan->info.fields.flats.field ||
           (self->fields.has_beam
                ? place_views(self->scan, &self->fields, &self->into->preparation, error)
                : FAIL_AT(error, ERROR_NO_SIGNAL, "flats",
                          "The flats carry no signal: no pixel is brighter than in the "
                          "darks. Was the beam off, or are flats and darks swapped?"));
}

static Source cut(const Source *frames, Range rows, Range columns) {
    const Source some = frames->field ? source_narrow(frames, 1, rows) : *frames;
    return frames->field ? source_narrow(&some, 2, columns) : some;
}

bool scan_plan_fields(Scan *scan, Range rows, Range columns, Sinograms *into, Error *error) {
    const FieldFrames *given = &scan->info.fields;
    const Preparation *preparation = &scan->raw.preparation;
    if (!given->flats.field && !given->darks.field) {
        return true;
    }
    Averaging *self = plan_allocate(scan->plan, 1, sizeof *self, error);
    if (!self) {
        return false;
    }
    *self = (Averaging){
        scan, into,
        .fields = {.times = given->flat_times, .zingers = preparation->binning.zingers}};
    self->fields.eigenflats =
        scan->info.found->eigenflats.count > 0 ? &scan->info.found->eigenflats : NULL;
    Pass pass = {self, settle, .conclude = conclude, .intermediate = &self->means};
    // Without flats, one view shows how bright a dark may be.
    pass.sources[0] = given->flats.field ? cut(&given->flats, rows, columns)
                                         : source_narrow(&into->frames, 0,
                                                         range_of(preparation->view_count / 2, 1));
    pass.sources[1] = cut(&given->darks, rows, columns);
    return make_stack(scan->plan, &pass.sources[0], &self->fields.flats, error) &&
           make_stack(scan->plan, &pass.sources[1], &self->fields.darks, error) &&
           plan_add(scan->plan, &pass, error);
}
