#include "server/ops/images/convolution.h"

#include "lib/image/fourier.h"
#include "lib/image/spectrum.h"
#include "lib/measure/histogram.h"

#include <math.h>

#define MOST_EXPANDED (32 * MIB) // weights of an outer product
#define FAINTEST_IN_FFT 1e-5     // of the peak; rounding may be a hundredth of this

const Param CONVOLUTION_METHOD_PARAM[] = {
    {"method", &CHOICE_TYPE, .fallback = "\"auto\"", .choices = CORRELATION_METHODS,
     .help = "\"auto\" takes the fastest. All give the same, to rounding."},
    {0},
};

static double *room_for(Call *call, const Window *window, bool with_weights, Error *error) {
    const int64_t *taps = window->taps;
    return plan_allocate(&call->plan,
                         taps[0] + taps[1] + taps[2] + (with_weights ? window_count(window) : 0),
                         sizeof(double), error);
}

double *convolution_read_weights(Call *call, const char *field, const ImageSource *image,
                                 Kernel *kernel, Error *error) {
    ImageSource given;
    if (!image_open(call, field, &given, error) || !image_expect_axes(&given, image, error)) {
        return NULL;
    }
    double *weights = image_read_small(call, &given, error);
    *kernel = (Kernel){window_of(given.shape.dims + 1), .weights = weights};
    return weights;
}

bool convolution_factorise(Call *call, Kernel *kernel, Error *error) {
    double *room = room_for(call, &kernel->window, false, error);
    if (room) {
        kernel_factorise(kernel, room);
    }
    return room != NULL;
}

bool convolution_read_factors(Call *call, const ImageSource *image, Kernel *kernel, Error *error) {
    const cJSON *lists = json_get(call->params, "kernels");
    if (list_length(lists) != image->axes || !cJSON_IsArray(lists->child)) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "kernels",
                       "\"kernels\" must hold %d lists, one for each axis of the input.",
                       image->axes);
    }
    static const double ONE[] = {1};
    const double *lines[] = {ONE, ONE, ONE};
    int64_t taps[] = {1, 1, 1};
    *kernel = (Kernel){.is_separable = true};
    const cJSON *list = lists->child;
    for (int axis = image->axes == 2; axis < 3; axis++, list = list->next) {
        int64_t length = 0;
        const double *line = list_to_numbers(&call->plan, list, &length, error);
        if (!line) {
            return false;
        }
        taps[axis] = length;
        lines[axis] = line;
        kernel->factors.weights[axis] = taps[axis] == 1 && line[0] == 1 ? NULL : line;
    }
    kernel->window = kernel->factors.window = window_of(taps);
    const int64_t count = window_count(&kernel->window);
    double *weights =
        count <= MOST_EXPANDED ? plan_allocate(&call->plan, count, sizeof *weights, error) : NULL;
    for (int64_t z = 0, i = 0; weights && z < taps[0]; z++) {
        for (int64_t y = 0; y < taps[1]; y++) {
            for (int64_t x = 0; x < taps[2]; x++) {
                weights[i++] = lines[0][z] * lines[1][y] * lines[2][x];
            }
        }
    }
    kernel->weights = weights;
    return weights || count > MOST_EXPANDED;
}

bool convolution_flip(Call *call, const Kernel *kernel, Kernel *flipped, Error *error) {
    double *room = room_for(call, &kernel->window, kernel->weights != NULL, error);
    if (room) {
        *flipped = kernel_flipped(kernel, room);
    }
    return room != NULL;
}

static bool can_transform(const ImageSource *image, const Kernel *kernel) {
    const Shape lengths = spectrum_lengths(&image->shape, &kernel->window);
    return max64(max64(lengths.dims[1], lengths.dims[2]), lengths.dims[3]) <= LONGEST_TRANSFORM;
}

bool convolution_settle_method(Call *call, const ImageSource *image, Kernel *kernel, Error *error) {
    kernel->method = param_choice(call->params, "method", CORRELATION_METHODS);
    if (kernel->method == METHOD_AUTO) {
        kernel->method = kernel_choose_method(kernel, call->plan.device, &image->shape,
                                              can_transform(image, kernel));
    }
    if (kernel->method == METHOD_SEPARABLE && !kernel->is_separable) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "method",
                       "The kernel is no product of one for each axis, so it is not separable. "
                       "Leave \"method\" out.");
    }
    if (kernel->method != METHOD_SEPARABLE &&
        (!kernel->weights || (kernel->method == METHOD_FFT && !can_transform(image, kernel)))) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "method",
                       "The arrays are too large for this method. Leave \"method\" out.");
    }
    json_set_text(call->result, "method", CORRELATION_METHODS[kernel->method]);
    return read_border(call, DTYPE_FLOAT32, &kernel->border, error);
}

// An FFT spreads one NaN over the slab. It also rounds all elements as coarsely as the greatest,
// such as a detector's mark for a dead pixel.
bool convolution_avoid_bad_fft(Call *call, const Tensor *image, const Moments *moments,
                               Kernel *kernel, Error *error) {
    const double faint = FAINTEST_IN_FFT * fmax(moments->greatest, -moments->least);
    int64_t small = 0;
    int64_t zeros = 0;
    const bool ok = moments->not_finite > 0 || moments->least > faint ||
                    (count_near_zero(&small, faint, image, error) &&
                     (2 * small <= moments->count || count_near_zero(&zeros, 0, image, error)));
    if (ok && (moments->not_finite > 0 || 2 * (small - zeros) > moments->count - zeros)) {
        CALL_WARN(call, "The input holds %s, so it was convolved without an FFT, which is slower.",
                  moments->not_finite > 0 ? "NaN or infinity"
                                          : "outliers that would swamp most of its values");
        kernel->method =
            kernel_choose_method(kernel, call->plan.device, &image->layout.shape, false);
        json_set_text(call->result, "method", CORRELATION_METHODS[kernel->method]);
    }
    return ok;
}
