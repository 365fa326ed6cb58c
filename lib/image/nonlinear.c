#include "lib/image/nonlinear.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define MOST_IN_REGISTERS 81 // of a median's values
#define PATCH_ROWS 8

// A filter's kernel, which runs over a padded copy of the image.
typedef struct {
    const char *file, *kernel;
    Tiling tiling;
    Window window;
    bool takes_keys;
    double cost; // for each element
    int extra_count;
    float extras[2]; // further arguments
} Stencil;

static Tiling tiling_with(const Device *device, int rows, const char *options) {
    return tiling_of(device, run_width(device, 1), rows, USUAL_ACROSS, "%s", options);
}

int64_t nonlinear_filter_bytes(const Device *device, const Shape *shape, const Window *window) {
    const Tiling tiling = tiling_with(device, PATCH_ROWS, "");
    const Shape padded = padded_shape(shape, window, &tiling);
    return image_bytes(&padded);
}

static bool run(const Stencil *stencil, const Tensor *out, const Tensor *image, Border border,
                const Monitor *monitor, Error *error) {
    Device *device = out->buffer->device;
    const Shape *shape = &image->layout.shape;
    const Launch launch =
        launch_runs(stencil->file, stencil->kernel, &stencil->tiling, size_of(shape));
    Tensor padded;
    bool ok = tensor_new(&padded, device, stencil->takes_keys ? DTYPE_INT32 : DTYPE_FLOAT32,
                         padded_shape(shape, &stencil->window, &stencil->tiling), error);
    const KernelArgument arguments[] = {ARG_BUFFER(out->buffer),
                                        ARG_BUFFER(padded.buffer),
                                        ARG_SIZE(image),
                                        ARG_SIZE(&padded),
                                        ARG_ZYX(stencil->window.taps),
                                        ARG_FLOAT(stencil->extras[0]),
                                        ARG_FLOAT(stencil->extras[1])};
    ok = ok && pad_image(&padded, image, &stencil->window, border, error) &&
         launch_in_parts(
             device, &launch, stencil->cost * (double)shape_count(shape), monitor, arguments,
             COUNT_OF(arguments) - COUNT_OF(stencil->extras) + stencil->extra_count, error);
    buffer_free(padded.buffer);
    return ok;
}

static void define_zyx(ShortText *options, char letter, const int64_t zyx[3]) {
    for (int axis = 0; axis < 3; axis++) {
        text_append(options->text, sizeof options->text, " -D%c%c=%" PRId64, letter, "ZYX"[axis],
                    zyx[axis]);
    }
}

bool median_filter(const Tensor *out, const Tensor *image, const Window *window, Border border,
                   const Monitor *monitor, Error *error) {
    const int64_t count = window_count(window);
    ShortText options = short_text("%s", tensor_input_option(image->dtype));
    if (count > 1 && count <= MOST_IN_REGISTERS) {
        define_zyx(&options, 'N', window->taps);
    }
    const Stencil stencil = {
        "image/median.cl", "median",           tiling_with(out->buffer->device, 1, options.text),
        *window,           .takes_keys = true, .cost = 40 * (double)count};
    return run(&stencil, out, image, border, monitor, error);
}

bool kuwahara_filter(const Tensor *out, const Tensor *image, const Window *window, Border border,
                     const Monitor *monitor, Error *error) {
    const Stencil stencil = {"image/kuwahara.cl", "kuwahara",
                             tiling_with(out->buffer->device, 1, ""), *window,
                             .cost = 6 * (double)window_count(window)};
    return run(&stencil, out, image, border, monitor, error);
}

static Window window_of_radii(const int64_t radii[3]) {
    return window_of((int64_t[]){2 * radii[0] + 1, 2 * radii[1] + 1, 2 * radii[2] + 1});
}

Window nonlocal_means_window(const NonlocalMeans *means) {
    const int64_t *patch = means->patch;
    const int64_t *search = means->search;
    return window_of_radii(
        (int64_t[]){patch[0] + search[0], patch[1] + search[1], patch[2] + search[2]});
}

bool nonlocal_means_filter(const Tensor *out, const Tensor *image, const NonlocalMeans *means,
                           Border border, const Monitor *monitor, Error *error) {
    if (means->strength == 0) {
        return tensor_copy(out, image, NULL, error);
    }
    const Window patch = window_of_radii(means->patch);
    const Window search = window_of_radii(means->search);
    double allowance = 2 * pow(means->noise, 2);
    for (int axis = 0; means->as_skimage && axis < 3; axis++) {
        allowance *= means->patch[axis] > 0 ? 1 - 1 / (double)patch.taps[axis] : 1;
    }
    // The gain is capped before both terms take it, so that the allowance keeps its meaning.
    const double gain = fmin(M_LOG2E / pow(means->strength, 2), FLT_MAX / fmax(2 * allowance, 1));
    ShortText options = short_text("-DAS_SKIMAGE=%d", means->as_skimage);
    define_zyx(&options, 'P', means->patch);
    const Stencil stencil = {
        "image/nlm.cl",
        "nonlocal_means",
        tiling_with(out->buffer->device, PATCH_ROWS, options.text),
        nonlocal_means_window(means),
        .cost = (double)window_count(&search) * (double)(20 + 4 * patch.taps[0] * patch.taps[2]),
        .extra_count = 2,
        .extras = {(float)(gain / (double)window_count(&patch)), (float)(allowance * gain)}};
    return run(&stencil, out, image, border, monitor, error);
}
