// The passes of "flat_timing": "eigen". They run first, since all else looks at corrected views.

#include "lib/scan/part.h"
#include "lib/scan/passes.h"
#include "lib/scan/survey/survey.h"

#include <inttypes.h>

#define FEWEST_FLATS 3
#define MOST_PIXELS (16 * KIB) // of a binned frame
#define MOST_VALUES (64 * MIB)
#define MOST_ROWS 192   // The patterns of most beams are finer across the rows than along them.
#define OPERATIONS 1000 // for each binned pixel of a view

typedef struct {
    Scan *scan;
    Sinograms probe;
    Binning binning;
    ScanPart part;
    FrameStack flats, views;
} Analysing;

static void release(void *state) {
    buffer_free(((Analysing *)state)->probe.preparation.correction.flat_places);
}

// All frames are divided by the mean flat, which the first view stands for.
static void read_binned(Analysing *self, const Source *frames, const FrameStack *into, Pass *pass) {
    Sinograms binned = self->probe;
    binned.frames = *frames;
    binned.preparation = (Preparation){into->count, binned.preparation.width,
                                       binned.preparation.correction, .binning = self->binning};
    self->part = scan_part_of(&binned, (Range){0, self->binning.rows, into->rows});
    self->part.views = (Range){0, 0, into->count};
    scan_part_stream(&self->part, pass);
    pass->host = into->values;
}

static bool settle_flats(void *state, Pass *pass, Error *error) {
    (void)error;
    Analysing *self = state;
    const ScanInfo *info = &self->scan->info;
    const Source flats = source_narrow(&info->fields.flats, 0, info->found->eigenflats.flats);
    read_binned(self, &flats, &self->flats, pass);
    return true;
}

static bool settle_views(void *state, Pass *pass, Error *error) {
    (void)error;
    Analysing *self = state;
    read_binned(self, &self->probe.frames, &self->views, pass);
    return true;
}

static bool analyse(void *state, Pass *pass, Error *error) {
    Analysing *self = state;
    Plan *plan = self->scan->plan;
    Findings *found = self->scan->info.found;
    if (!eigenflats_find(plan->device, &self->flats, &found->eigenflats, &pass->monitor, error)) {
        return false;
    }
    self->flats.count = found->eigenflats.count;
    if (found->eigenflats.count == 0) {
        PLAN_WARN(
            plan,
            "The flats differ only by their noise and their brightness, so their mean was used.");
    }
    found->has_eigenflats = pass->replans = true;
    return eigenflats_weigh(&self->flats, &self->views, found->flat_weights, error);
}

static bool make_stack(Analysing *self, int64_t count, FrameStack *stack, Error *error) {
    const Scan *scan = self->scan;
    *stack = (FrameStack){NULL, count, scan->info.rows.all / self->binning.rows,
                          scan->raw.preparation.width / self->binning.columns};
    return (stack->values = plan_allocate(scan->plan, count * stack->rows * stack->width,
                                          sizeof(float), error));
}

bool scan_plan_eigenflats(Scan *scan, Error *error) {
    Plan *plan = scan->plan;
    const ScanInfo *info = &scan->info;
    const int64_t flats = info->fields.flats.field ? source_shape(&info->fields.flats).dims[0] : 0;
    if (flats < FEWEST_FLATS) {
        return FAIL_AT(
            error, ERROR_INVALID_VALUE, "flat_timing",
            "\"eigen\" learns how the beam varies from many flats, and the scan has %" PRId64 ".",
            flats);
    }
    Analysing *self = plan_allocate_state(plan, sizeof *self, release, error);
    if (!self) {
        return false;
    }
    const int64_t width = scan->raw.preparation.width;
    const int64_t pixels = clamp64(MOST_VALUES / info->views.count, 256, MOST_PIXELS);
    const int64_t bin_rows = divide_up(info->rows.all, min64(MOST_ROWS, pixels / 16));
    const int64_t step = divide_up(flats, MOST_ANALYSED_FLATS);
    *self = (Analysing){scan, .binning = {bin_rows,
                                          divide_up(width, pixels / (info->rows.all / bin_rows)),
                                          scan->spec.zingers}};
    info->found->eigenflats.flats = (Range){0, step, divide_up(flats, step)};
    return make_stack(self, divide_up(flats, step), &self->flats, error) &&
           make_stack(self, info->views.count, &self->views, error) &&
           survey_plan_probe(scan, range_of(0, info->rows.all), range_of(0, width), &self->probe,
                             error) &&
           plan_add(plan, &(Pass){self, .settle = settle_flats}, error) &&
           plan_add(plan, &(Pass){self, .settle = settle_views}, error) &&
           plan_add(plan,
                    &(Pass){self, .conclude = analyse,
                            .arithmetic = OPERATIONS * (double)(info->views.count * pixels)},
                    error);
}
