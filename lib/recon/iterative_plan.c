#include "lib/recon/iterative_plan.h"

#include "lib/recon/whole_volume.h"

#include <math.h>

// Slabs stop at different iterations, so a loose tolerance leaves seams that no halo mends.
#define FAINTEST_SEAM 5e-3
#define SEAM_PER_TOLERANCE 20
#define SOLVES_IN_A_SEARCH 6

// The states below are IterativePlans, which start with their Iterative.
static bool calibrate(void *state, const ReconSlab *sample, Error *error) {
    return iterative_calibrate(state, sample, error);
}

static bool solve_slab(void *state, const ReconSlab *slab, Error *error) {
    return iterative_run(state, slab, error);
}

static int64_t solver_bytes(void *state, const Device *device, const ReconSlab *slab) {
    return iterative_bytes(state, device, slab);
}

static bool choose_halo(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    IterativePlan *self = state;
    self->method.halo =
        iterative_halo(&self->iterative, self->volume->scan->info.rows.of_volume.count);
    return true;
}

// Coupled slabs that disagree where they meet are solved again with twice the halo.
static bool conclude_solving(void *state, Pass *pass, Error *error) {
    (void)error;
    IterativePlan *self = state;
    Iterative *iterative = &self->iterative;
    pass->repeats = seams_disagree(&self->seams);
    if (pass->repeats) {
        self->method.halo *= 2;
        history_clear(&iterative->history, iterative->iterations);
    } else if (iterative->tolerance > 0 && iterative->algorithm == ALGORITHM_VARIATION) {
        // Stopping SIRT and CGLS early is the usual way to use them.
        history_warn_if_unfinished(&iterative->history, &self->volume->scan->plan->warnings);
    }
    return true;
}

static void release_iterative(void *state) {
    IterativePlan *self = state;
    iterative_release(&self->iterative);
    seams_release(&self->seams);
}

const IterativePlan *iterative_plan(Volume *volume, const Iterative *settings, bool is_dry,
                                    Error *error) {
    IterativePlan *self =
        plan_allocate_state(volume->scan->plan, sizeof *self, release_iterative, error);
    if (!self) {
        return NULL;
    }
    const bool coupled = settings->variation.across_slices;
    const bool searches =
        settings->algorithm == ALGORITHM_VARIATION && isnan(settings->variation.weight);
    const double projections = iterative_usual_projections(settings);
    const double tolerance =
        fmax(settings->tolerance, volume->spec.projector.wants_halves ? HALVES_NOISE : 0);
    *self =
        (IterativePlan){*settings,
                        volume,
                        {self, calibrate, solver_bytes, searches * SOLVES_IN_A_SEARCH * projections,
                         .halo = coupled, .conclude = choose_halo},
                        {self, solve_slab, solver_bytes, projections, .seams = &self->seams,
                         .conclude = conclude_solving},
                        {.allowed = fmax(FAINTEST_SEAM, SEAM_PER_TOLERANCE * tolerance)}};
    if (volume->scan->geometry.rays) {
        return whole_volume_plan(volume, &self->iterative, is_dry, error) ? self : NULL;
    }
    const bool ok = ((is_dry && !searches && !coupled) ||
                     volume_plan_sample(volume, &self->calibration, error)) &&
                    volume_plan(volume, &self->method, error);
    return ok ? self : NULL;
}

static bool keep_weight(void *state, Pass *pass, Error *error) {
    (void)pass;
    SeriesSolver *self = state;
    Iterative *shared = &self->iterative;
    shared->variation.weight = self->latest->iterative.variation.weight;
    self->halo = self->latest->method.halo;
    return (shared->history.values =
                plan_allocate(self->plan, shared->iterations, sizeof(double), error));
}

static bool add_history(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    SeriesSolver *self = state;
    History *sum = &self->iterative.history;
    const History *own = &self->latest->iterative.history;
    for (int64_t i = 0; i < self->iterative.iterations; i++) {
        sum->values[i] += own->values[i];
    }
    sum->count = max64(sum->count, own->count);
    sum->unfinished = sum->unfinished || own->unfinished;
    return true;
}

bool iterative_plan_in_series(SeriesSolver *self, Volume *volume, bool is_trial, Error *error) {
    Iterative settings = self->iterative;
    settings.history = (History){0};
    // Before the trial has run, a volume is planned only for its cost, which has no search in it.
    if (!is_trial && isnan(settings.variation.weight)) {
        settings.variation.weight = 1;
    }
    return (self->latest = iterative_plan(volume, &settings, is_trial, error)) &&
           plan_add_step(volume->scan->plan, is_trial ? keep_weight : add_history, self, error);
}
