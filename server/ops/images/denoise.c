// denoise_tv, denoise_tgv and denoise_nlm.

#include "lib/image/nonlinear.h"
#include "lib/solve/chambolle_pock.h"
#include "server/ops/images/strength.h"
#include "server/ops/solver_params.h"

#include <math.h>

#define OPERATIONS 3000 // for each element, roughly
// The larger lambda is beside the noise, the farther a cut is felt. The first halo is chosen by
// that ratio, and doubles until the slabs agree.
#define USUAL_HALO 16
#define WIDEST_FIRST_HALO 64
// Slabs stop at different iterations, so a loose tolerance leaves seams that no halo mends.
#define FAINTEST_SEAM 3e-3
#define SEAM_PER_TOLERANCE 15

// The rules were fitted for the least error on discs and on textured samples, with white noise and
// after filters, blurs and phase retrieval. The bench's part "denoising" measures them on others.
#define IMAGE_POWERS -0.32, 0, -14.8, -1.7, 0, 3.5, -6.7
#define VOLUME_POWERS -0.39, 0.4, -3.3, -1.25, -3, 2.1, -1.7
static const StrengthRules TV_RULES = {
    "lambda", 0.85, 0.5, {1.22, {IMAGE_POWERS}}, {0.76, {VOLUME_POWERS}}};
static const StrengthRules TGV_RULES = {
    "lambda", 0.85, 0.5, {1.11, {IMAGE_POWERS}}, {0.71, {VOLUME_POWERS}}};
static const StrengthRules NLM_RULES = {
    "strength", 1, 1, {0.92, {-0.86, 0, 0, -1.8, 0, 4.6, -5.2}}, {0.71, {0.4, 0, 0, 0, -1.6}}};

static const Param NOISE_PARAM[] = {
    {"noise", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0, .most = 1e18,
     .help = "The standard deviation of white noise. \"auto\" estimates it, and how far it is "
             "correlated."},
    {0},
};

static const Param VARIATION_PARAMS[] = {
    {"lambda", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0, .most = 1e18,
     .help =
         "The weight of the variation, in the input's units. \"auto\" takes it from the noise."},
    ITERATIONS_PARAM("1000"),
    {"tolerance", &NUMBER_TYPE, .fallback = "0.0002", .least = 0, .most = 1,
     .help = "It is done when iterations change the result by less than this fraction of what has "
             "been removed. 0 runs all iterations."},
    {"couple_slices", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Penalise differences between slices too."},
    {0},
};

static const char *const WEIGHTS[] = {"exact", "scikit-image", NULL};

static const Param NLM_PARAMS[] = {
    {"strength", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0, .most = 1e18,
     .help = "Patches that differ by this much more than the noise explains count 1/e. \"auto\" "
             "takes it from the noise."},
    {"patch_radius", &INTEGERS_TYPE, .least = 0, .most = 5,
     .help = "Of the patches that are compared: one, or one for each axis. Default: 2 for an "
             "image, 1 for a volume."},
    {"search_radius", &INTEGERS_TYPE, .least = 0, .most = 50,
     .help = "How far to look for like patches: one, or one for each axis. Default: 7 for an "
             "image, 3 for a volume."},
    {"weights", &CHOICE_TYPE, .fallback = "\"exact\"", .choices = WEIGHTS,
     .help = "\"scikit-image\" approximates them as its denoise_nl_means does. With the mode "
             "\"mirror\", the two then agree."},
    {0},
};

typedef struct {
    Variation variation;
    Problem problem;
    History history;
    Strength lambda;
    SeamCheck seams;
    ImageFilter *filter;
} Smoothing;

static bool smooth_slab(void *state, const ImageSlab *slab, Error *error) {
    Smoothing *self = state;
    self->problem.monitor = slab->monitor;
    return chambolle_pock_denoise(&slab->output, &slab->inputs[0], self->problem, &self->variation,
                                  error);
}

static int64_t smoothing_bytes(void *state, const Device *device, const Shape *shape) {
    return chambolle_pock_denoise_bytes(device, shape, &((Smoothing *)state)->variation);
}

static void set_halo(Smoothing *self, int64_t halo) {
    self->filter->halo[0] = self->variation.across_slices ? halo : 0;
    self->filter->halo[1] = self->filter->halo[2] = halo;
}

static bool take_lambda(void *state, Pass *pass, Error *error) {
    (void)pass, (void)error;
    Smoothing *self = state;
    const Strength *lambda = &self->lambda;
    self->variation.weight = lambda->strength;
    set_halo(self, llround(fmin(USUAL_HALO * fmax(lambda->strength / lambda->usual, 1),
                                WIDEST_FIRST_HALO)));
    return true;
}

static bool conclude_smoothing(void *state, Pass *pass, Error *error) {
    (void)error;
    Smoothing *self = state;
    pass->repeats = seams_disagree(&self->seams);
    if (pass->repeats) {
        set_halo(self, 2 * self->filter->halo[1]);
        history_clear(&self->history, self->problem.iterations);
    } else if (self->problem.tolerance > 0) {
        history_warn_if_unfinished(&self->history, &self->lambda.call->plan.warnings);
    }
    return true;
}

static void release_smoothing(void *state) {
    seams_release(&((Smoothing *)state)->seams);
}

static bool denoise_by_variation(Call *call, Error *error) {
    const cJSON *params = call->params;
    Plan *plan = &call->plan;
    ImageSource image;
    Smoothing *self = call->state =
        plan_allocate_state(plan, sizeof *self, release_smoothing, error);
    if (!self || !image_open(call, "input", &image, error)) {
        return false;
    }
    const bool couples = image.shape.dims[1] > 1 && param_flag(params, "couple_slices", true);
    self->variation = (Variation){0, param_flag(params, "isotropic", true), couples,
                                  param_number(params, "alpha", 0)};
    self->problem = (Problem){.iterations = param_integer(params, "iterations", 1),
                              .tolerance = param_number(params, "tolerance", 0),
                              .history = &self->history};
    self->seams.allowed = fmax(FAINTEST_SEAM, SEAM_PER_TOLERANCE * self->problem.tolerance);
    const ImageFilter filter = {self,
                                smooth_slab,
                                .scratch_bytes = smoothing_bytes,
                                .seams = &self->seams,
                                .needs_finite = true,
                                .squares = true,
                                .keeps_units = true,
                                .conclude = conclude_smoothing,
                                .components = 1,
                                .operations = OPERATIONS};
    return (self->history.values =
                plan_allocate(plan, self->problem.iterations, sizeof(double), error)) &&
           plan_strength(call, &image, json_get(params, "alpha") ? &TGV_RULES : &TV_RULES, couples,
                         &self->lambda, error) &&
           plan_add_step(plan, take_lambda, self, error) &&
           (self->filter = plan_add_filter(plan, &image, 1, &filter, error));
}

static void report_smoothing(Call *call) {
    report_history(call, &((const Smoothing *)call->state)->history);
}

typedef struct {
    NonlocalMeans means;
    Border border;
    Strength strength;
} Averaging;

static bool average_slab(void *state, const ImageSlab *slab, Error *error) {
    Averaging *self = state;
    self->means.noise = self->strength.noise;
    self->means.strength = self->strength.strength;
    return nonlocal_means_filter(&slab->output, &slab->inputs[0], &self->means, self->border,
                                 &slab->monitor, error);
}

static int64_t averaging_bytes(void *state, const Device *device, const Shape *shape) {
    const Window window = nonlocal_means_window(&((Averaging *)state)->means);
    return nonlinear_filter_bytes(device, shape, &window);
}

static bool read_radii(Call *call, const char *name, const ImageSource *image, int64_t usual,
                       int64_t radii[3], Error *error) {
    if (!json_get(call->params, name)) {
        json_set_integer(call->used, name, usual);
        radii[0] = radii[1] = radii[2] = usual;
    }
    const bool ok = read_integers_per_axis(call, name, image->axes, radii, error);
    radii[0] = image->shape.dims[1] > 1 ? radii[0] : 0;
    return ok;
}

static bool denoise_nlm(Call *call, Error *error) {
    Averaging *self = call_new_state(call, sizeof *self, error);
    ImageSource image;
    if (!self || !image_open(call, "input", &image, error)) {
        return false;
    }
    NonlocalMeans *means = &self->means;
    means->as_skimage = param_choice(call->params, "weights", WEIGHTS) == 1;
    const bool is_volume = image.shape.dims[1] > 1;
    if (!read_border(call, DTYPE_FLOAT32, &self->border, error) ||
        !read_radii(call, "patch_radius", &image, is_volume ? 1 : 2, means->patch, error) ||
        !read_radii(call, "search_radius", &image, is_volume ? 3 : 7, means->search, error) ||
        !plan_strength(call, &image, &NLM_RULES, means->search[0] > 0, &self->strength, error)) {
        return false;
    }
    const Window window = nonlocal_means_window(means);
    ImageFilter filter = {self,
                          average_slab,
                          .scratch_bytes = averaging_bytes,
                          .wraps = border_wraps(self->border),
                          .needs_finite = true,
                          .squares = true,
                          .keeps_units = true,
                          .components = 1,
                          .operations = OPERATIONS};
    window_reach(&window, filter.halo);
    return plan_add_filter(&call->plan, &image, 1, &filter, error);
}

#define GIVES                                                                                      \
    "The denoised array; the noise and the lambda used; the iterations run, whether they "         \
    "converged, and the history of the objective."

const Op DENOISE_TV_OP = {
    .name = "denoise_tv",
    .summary = "Remove noise and keep edges: minimise |x - f|^2 / 2 + lambda * total variation.",
    .gives = GIVES,
    .params = {{INPUT_PARAM, OUTPUT_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM, NOISE_PARAM}},
    .plan = denoise_by_variation,
    .report = report_smoothing,
};

const Op DENOISE_TGV_OP = {
    .name = "denoise_tgv",
    .summary = "As denoise_tv, with total generalised variation, which leaves smooth gradients "
               "without steps.",
    .gives = GIVES,
    .params = {{INPUT_PARAM, OUTPUT_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM, ALPHA_PARAM,
                NOISE_PARAM}},
    .plan = denoise_by_variation,
    .report = report_smoothing,
};

const Op DENOISE_NLM_OP = {
    .name = "denoise_nlm",
    .summary = "Remove noise and keep texture, by non-local means: average neighbours with like "
               "surroundings.",
    .gives = "The denoised array; the noise and the strength used.",
    .params = {{FILTER_PARAMS, NLM_PARAMS, NOISE_PARAM}},
    .plan = denoise_nlm,
};
