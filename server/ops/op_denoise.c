// denoise_tv, denoise_tgv and denoise_nlm.

#include "lib/image/nonlinear.h"
#include "lib/measure/noise.h"
#include "lib/solve/chambolle_pock.h"
#include "server/ops/image.h"
#include "server/ops/solver_params.h"

#include <math.h>

#define SAMPLED_SLICES 4
#define SAMPLED_PIXELS (256 * KIB)
#define SAMPLED_COLUMNS 8192

// For each unit of noise. They give about the least error on phantoms and photographs.
#define LAMBDA_IN_IMAGES 0.85
#define LAMBDA_IN_VOLUMES 0.5
#define STRENGTH_PER_NOISE 1.0
// A variation reaches the farther, the larger its weight is beside the noise. The first halo
// goes by that, and doubles until the slabs agree.
#define USUAL_HALO 16
#define WIDEST_FIRST_HALO 64
// Slabs stop at different iterations, so a loose tolerance leaves seams that no halo mends.
#define FAINTEST_SEAM 3e-3
#define SEAM_PER_TOLERANCE 15

static const Param NOISE_PARAM[] = {
    {"noise", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0, .most = 1e18,
     .help = "The standard deviation of the noise. \"auto\" estimates it."},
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

static Range middle_of(int64_t all, int64_t most) {
    return range_of((all - min64(all, most)) / 2, min64(all, most));
}

// A band through the middle of a few slices, whatever the slabs will be.
static bool estimate_noise(Call *call, const Image *image, double *noise, Error *error) {
    const int64_t *dims = image->shape.dims;
    const int64_t slices = min64(dims[1], SAMPLED_SLICES);
    const Range columns = middle_of(dims[3], SAMPLED_COLUMNS);
    const Range rows = middle_of(dims[2], max64(SAMPLED_PIXELS / slices / columns.count, 16));
    Input sample = image->input;
    selection_narrow(&sample.selection, 1, (Range){dims[1] / slices / 2, dims[1] / slices, slices});
    selection_narrow(&sample.selection, 2, rows);
    selection_narrow(&sample.selection, 3, columns);
    const double *values = input_read_list(call, &sample, error);
    return values &&
           noise_estimate(values, &(Shape){3, {slices, rows.count, columns.count}}, noise, error);
}

// Reads or chooses the noise and the parameter `name`, and reports both.
static bool settle_strength(Call *call, const Image *image, const char *name, double per_noise,
                            double *noise, double *strength, Error *error) {
    *noise = param_number(call->params, "noise", NAN);
    if (isnan(*noise) && !estimate_noise(call, image, noise, error)) {
        return false;
    }
    *strength = param_number(call->params, name, per_noise * *noise);
    if (*noise == 0 && !cJSON_IsNumber(json_get(call->params, name))) {
        const bool is_narrow = min64(image->shape.dims[2], image->shape.dims[3]) < LEAST_NOISE_SIDE;
        call_warn(call,
                  "No noise was found%s, so nothing was removed. Give \"%s\" to smooth anyway.",
                  is_narrow ? " in slices too narrow for an estimate" : "", name);
    }
    json_set_number(call->result, "noise", *noise);
    json_set_number(call->result, name, *strength);
    return true;
}

typedef struct {
    Variation variation;
    Problem problem;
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

static bool denoise_by_variation(Call *call, Error *error) {
    const cJSON *params = call->params;
    History history = {0};
    Smoothing self = {{.isotropic = param_flag(params, "isotropic", true),
                       .ratio = param_number(params, "alpha", 0)},
                      {.iterations = param_integer(params, "iterations", 1),
                       .tolerance = param_number(params, "tolerance", 0),
                       .history = &history}};
    Image image;
    if (!image_open(call, "input", &image, error) ||
        !(history.values =
              call_allocate(call, self.problem.iterations, sizeof *history.values, error))) {
        return false;
    }
    const bool couples = image.shape.dims[1] > 1 && param_flag(params, "couple_slices", true);
    const double depth = couples ? (double)image.shape.dims[1] : 1;
    const double per_noise = LAMBDA_IN_VOLUMES + (LAMBDA_IN_IMAGES - LAMBDA_IN_VOLUMES) / depth;
    double noise = 0;
    self.variation.across_slices = couples;
    if (!settle_strength(call, &image, "lambda", per_noise, &noise, &self.variation.weight,
                         error)) {
        return false;
    }
    const double reach = USUAL_HALO * fmax(self.variation.weight / (per_noise * noise), 1);
    int64_t halo = llround(fmin(reach, WIDEST_FIRST_HALO));
    SeamCheck seams = {.allowed = fmax(FAINTEST_SEAM, SEAM_PER_TOLERANCE * self.problem.tolerance)};
    bool ok = false;
    do {
        const ImageFilter filter = {&self,
                                    smooth_slab,
                                    .scratch_bytes = smoothing_bytes,
                                    .halo = {couples ? halo : 0, halo, halo},
                                    .seams = &seams,
                                    .needs_finite = true,
                                    .components = 1};
        ok = filter_by_squares(call, &image, 1, &filter, true, error);
        halo *= 2;
    } while (discard_if_slabs_disagree(call, &seams, &history, self.problem.iterations));
    if (ok) {
        report_history(call, &history, self.problem.tolerance > 0);
    }
    return ok;
}

typedef struct {
    NonlocalMeans means;
    Border border;
} Averaging;

static bool average_slab(void *state, const ImageSlab *slab, Error *error) {
    const Averaging *self = state;
    return nonlocal_means_filter(&slab->output, &slab->inputs[0], &self->means, self->border,
                                 &slab->monitor, error);
}

static int64_t averaging_bytes(void *state, const Device *device, const Shape *shape) {
    const Window window = nonlocal_means_window(&((Averaging *)state)->means);
    return nonlinear_filter_bytes(device, shape, &window);
}

static bool read_radii(Call *call, const char *name, const Image *image, int64_t usual,
                       int64_t radii[3], Error *error) {
    if (!json_get(call->params, name)) {
        json_set_integer(call->params, name, usual);
    }
    const bool ok = read_integers_per_axis(call, name, image->axes, radii, error);
    radii[0] = image->shape.dims[1] > 1 ? radii[0] : 0;
    return ok;
}

static bool denoise_nlm(Call *call, Error *error) {
    Averaging self = {.means.as_skimage = param_choice(call->params, "weights", WEIGHTS) == 1};
    NonlocalMeans *means = &self.means;
    Image image;
    if (!image_open(call, "input", &image, error)) {
        return false;
    }
    const bool is_volume = image.shape.dims[1] > 1;
    if (!read_border(call, DTYPE_FLOAT32, &self.border, error) ||
        !read_radii(call, "patch_radius", &image, is_volume ? 1 : 2, means->patch, error) ||
        !read_radii(call, "search_radius", &image, is_volume ? 3 : 7, means->search, error) ||
        !settle_strength(call, &image, "strength", STRENGTH_PER_NOISE, &means->noise,
                         &means->strength, error)) {
        return false;
    }
    const Window window = nonlocal_means_window(means);
    ImageFilter filter = {&self,
                          average_slab,
                          .scratch_bytes = averaging_bytes,
                          .wraps = border_wraps(self.border),
                          .needs_finite = true,
                          .components = 1};
    window_reach(&window, filter.halo);
    return filter_by_squares(call, &image, 1, &filter, true, error);
}

#define GIVES                                                                                      \
    "The denoised array; the noise and the lambda used; the iterations run, whether they "         \
    "converged, and the history of the objective."

const Op DENOISE_TV_OP = {
    .name = "denoise_tv",
    .summary = "Remove noise and keep edges: minimise |x - f|^2 / 2 + lambda * total variation.",
    .gives = GIVES,
    .params = {{INPUT_PARAM, OUTPUT_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM, NOISE_PARAM}},
    .run = denoise_by_variation,
};

const Op DENOISE_TGV_OP = {
    .name = "denoise_tgv",
    .summary = "As denoise_tv, with total generalised variation, which leaves smooth gradients "
               "without steps.",
    .gives = GIVES,
    .params = {{INPUT_PARAM, OUTPUT_PARAM, VARIATION_PARAMS, ISOTROPIC_PARAM, ALPHA_PARAM,
                NOISE_PARAM}},
    .run = denoise_by_variation,
};

const Op DENOISE_NLM_OP = {
    .name = "denoise_nlm",
    .summary = "Remove noise and keep texture, by non-local means: average neighbours with like "
               "surroundings.",
    .gives = "The denoised array; the noise and the strength used.",
    .params = {{FILTER_PARAMS, NLM_PARAMS, NOISE_PARAM}},
    .run = denoise_nlm,
};
