#include "lib/image/match.h"

#include "lib/formula/formula.h"
#include "lib/image/spectrum.h"
#include "lib/measure/moments.h"

#include <math.h>

#define FFT_ROUNDING 1e-5 // relative to the usual square; a smaller variance is noise

AffineMap rotation_of(const double angles[3]) {
    AffineMap map = {.matrix = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int turn = 0; turn < 3; turn++) {
        const int axis = turn == 1 ? 0 : 1;
        const double c = cos(angles[turn] * M_PI / 180);
        const double s = sin(angles[turn] * M_PI / 180);
        for (int row = 0; row < 3; row++) {
            const double along = map.matrix[row][axis];
            map.matrix[row][axis] = c * along - s * map.matrix[row][2];
            map.matrix[row][2] = s * along + c * map.matrix[row][2];
        }
    }
    return map;
}

Window matching_window(const Matching *matching) {
    const int64_t *sides = matching->shape.dims + 1;
    int64_t taps[3];
    for (int axis = 0; axis < 3; axis++) {
        double longest = (double)sides[axis];
        for (int64_t i = 0; i < matching->rotation_count; i++) {
            double length = 0;
            for (int row = 0; row < 3; row++) {
                length += fabs(matching->rotations[i].matrix[row][axis]) * (double)sides[row];
            }
            longest = fmax(longest, length - 1e-6);
        }
        taps[axis] = sides[axis] + 2 * (int64_t)ceil((longest - (double)sides[axis]) / 2);
    }
    return window_of(taps);
}

int64_t matching_bytes(const Device *device, const Shape *shape, const Matching *matching) {
    const Window window = matching_window(matching);
    const Shape lengths = spectrum_lengths(shape, &window);
    const Shape box = window_shape(&window);
    return spectra_bytes(device, &lengths, 3) + 3 * image_bytes(shape) + 5 * image_bytes(&box);
}

typedef struct {
    const Matching *matching;
    Window window;
    Shape lengths;
    double least_variance;
    Tensor template, mask;
    Tensor turned_template, turned_mask, kernel;
    Tensor of_image, of_squares, of_kernel; // spectra
    Tensor score, sums, squares;            // images
} Matcher;

// Transforms the image and its square. The image is first scaled to mean 0 and deviation 1, so that
// float32 holds the squares accurately.
static bool transform_image(Matcher *self, const Tensor *image, const Monitor *monitor,
                            Error *error) {
    Moments values = {0};
    Moments squares = {0};
    if (!moments_add(&values, image, NULL, error)) {
        return false;
    }
    const double mean = moments_mean(&values);
    const double deviation = moments_deviation(&values) > 0 ? moments_deviation(&values) : 1;
    const BorderMode mode = self->matching->border.mode;
    const double beyond = border_is_constant(self->matching->border)
                              ? (self->matching->border.constant - mean) / deviation
                              : 0;
    const bool ok = APPLY(&self->sums, short_text("(a - " REAL ") / " REAL, mean, deviation).text,
                          error, *image) &&
                    APPLY(&self->squares, "a * b", error, self->sums, self->sums) &&
                    moments_add(&squares, &self->squares, NULL, error) &&
                    spectrum_of_padded(&self->of_image, &self->sums, &self->window,
                                       (Border){mode, beyond}, monitor, error) &&
                    spectrum_of_padded(&self->of_squares, &self->squares, &self->window,
                                       (Border){mode, beyond * beyond}, monitor, error);
    self->least_variance =
        FFT_ROUNDING * hypot(hypot(1, moments_deviation(&squares)), beyond * beyond / 10);
    return ok;
}

// Rotates the template and the mask. `kernel` receives mask * (template - its mean), `weight` the
// mask's sum, and `energy` the template's weighted sum of squares.
static bool turn_template(const Matcher *self, AffineMap map, double *weight, double *energy,
                          const Monitor *monitor, Error *error) {
    const Matching *matching = self->matching;
    for (int row = 0; row < 3; row++) {
        map.offset[row] = (double)(matching->shape.dims[1 + row] - 1) / 2;
        for (int axis = 0; axis < 3; axis++) {
            map.offset[row] -= map.matrix[row][axis] * (double)(self->window.taps[axis] - 1) / 2;
        }
    }
    const Placement placement = {.whole = matching->shape};
    Moments masked = {0};
    Moments centred = {0};
    const bool ok =
        interpolate_affine(&self->turned_template, &self->template, &map, &placement,
                           &(Sampling){matching->axes, 1, {BORDER_NEAREST, 0}}, monitor, error) &&
        interpolate_affine(&self->turned_mask, &self->mask, &map, &placement,
                           &(Sampling){matching->axes, 1, {BORDER_GRID_CONSTANT, 0}}, monitor,
                           error) &&
        moments_add(&masked, &self->turned_mask, &self->turned_template, error) &&
        APPLY(&self->kernel,
              short_text("a * (b - " REAL ")", masked.sum > 0 ? masked.products / masked.sum : 0)
                  .text,
              error, self->turned_mask, self->turned_template) &&
        moments_add(&centred, &self->kernel, &self->turned_template, error);
    *weight = masked.sum;
    *energy = centred.products;
    return ok && (*energy > 0 ||
                  FAIL_AT(error, ERROR_NO_SIGNAL, "template",
                          "Turned, the template is flat within its mask. Give a larger one."));
}

static bool score_rotation(const Matcher *self, int64_t index, const Monitor *monitor,
                           Error *error) {
    double weight = 0;
    double energy = 0;
    const Shape *lengths = &self->lengths;
    return turn_template(self, self->matching->rotations[index], &weight, &energy, monitor,
                         error) &&
           spectrum_of(&self->of_kernel, &self->kernel, lengths, monitor, error) &&
           spectrum_correlate(&self->score, &self->of_image, &self->of_kernel, lengths, monitor,
                              error) &&
           spectrum_of(&self->of_kernel, &self->turned_mask, lengths, monitor, error) &&
           spectrum_correlate(&self->sums, &self->of_image, &self->of_kernel, lengths, monitor,
                              error) &&
           spectrum_correlate(&self->squares, &self->of_squares, &self->of_kernel, lengths, monitor,
                              error) &&
           APPLY(&self->squares, short_text("b - a * a / " REAL, weight).text, error, self->sums,
                 self->squares) &&
           APPLY(&self->score,
                 short_text("where(b > " REAL ", clip(a / sqrt(b) / " REAL ", -1, 1), 0)",
                            self->least_variance * weight, sqrt(energy))
                     .text,
                 error, self->score, self->squares);
}

static bool keep_better(const Tensor *out, const Tensor *score, int64_t index, Error *error) {
    const Tensor best = tensor_narrow(out, 0, range_of(0, 1));
    const Tensor rotation = tensor_narrow(out, 0, range_of(1, 1));
    return (out->layout.shape.dims[0] == 1 ||
            APPLY(&rotation, short_text("where(a > b, " REAL ", c)", (double)index).text, error,
                  *score, best, rotation)) &&
           APPLY(&best, "max(a, b)", error, *score, best);
}

bool match_template(const Tensor *out, const Tensor *image, const Matching *matching,
                    const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    Matcher self = {.matching = matching, .window = matching_window(matching)};
    self.lengths = spectrum_lengths(&image->layout.shape, &self.window);
    self.template = workspace_upload(&workspace, matching->template, matching->shape);
    self.mask = workspace_upload(&workspace, matching->mask, matching->shape);
    Tensor *const boxes[] = {&self.turned_template, &self.turned_mask, &self.kernel};
    Tensor *const spectra[] = {&self.of_image, &self.of_squares, &self.of_kernel};
    Tensor *const images[] = {&self.score, &self.sums, &self.squares};
    for (int i = 0; i < 3; i++) {
        *boxes[i] = workspace_tensor(&workspace, DTYPE_FLOAT32, window_shape(&self.window));
        *spectra[i] = workspace_tensor(&workspace, DTYPE_COMPLEX64, spectrum_shape(&self.lengths));
        *images[i] = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
    }
    const Monitor early = monitor_part(monitor, 0, 0);
    bool ok = !workspace.failed && transform_image(&self, image, &early, error) &&
              buffer_fill(out->buffer, -2, range_of(0, shape_count(&out->layout.shape)), error);
    for (int64_t index = 0; ok && index < matching->rotation_count; index++) {
        const double done = (double)index / (double)matching->rotation_count;
        const Monitor now = monitor_part(monitor, done, done);
        ok = score_rotation(&self, index, &now, error) &&
             keep_better(out, &self.score, index, error);
    }
    workspace_free(&workspace);
    return ok;
}
