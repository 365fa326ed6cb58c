#include "lib/image/gaussian.h"

#include "lib/formula/formula.h"

#include <math.h>

int64_t gaussian_taps(double sigma, double truncate) {
    return 2 * (int64_t)(truncate * sigma + 0.5) + 1;
}

void gaussian_weights(double sigma, int64_t taps, double *weights) {
    const int64_t radius = taps / 2;
    double sum = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        sum += weights[tap] =
            tap == radius ? 1 : exp(-0.5 * pow((double)(tap - radius) / sigma, 2));
    }
    for (int64_t tap = 0; tap < taps; tap++) {
        weights[tap] /= sum;
    }
}

bool normalize_locally(const Tensor *out, const Tensor *image, const Separable *gaussian,
                       Border border, const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Tensor mean = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
    const Tensor squares = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
    const Monitor first = monitor_part(monitor, 0, 0.5);
    const Monitor second = monitor_part(monitor, 0.5, 1);
    // A deviation under a millionth of the mean is only rounding error.
    const bool ok =
        !workspace.failed && correlate_separable(&mean, image, gaussian, border, &first, error) &&
        APPLY(&squares, "(a - b)**2", error, *image, mean) &&
        correlate_separable(out, &squares, gaussian, (Border){border.mode, 0}, &second, error) &&
        APPLY(out, "where(sqrt(c) <= 1e-6 * abs(b), 0, (a - b) / sqrt(c))", error, *image, mean,
              *out);
    workspace_free(&workspace);
    return ok;
}

Separable sobel_kernel(int along, int axes) {
    static const double SLOPE[] = {-1, 0, 1};
    static const double SMOOTH[] = {1, 2, 1};
    Separable kernel = {window_of((int64_t[]){axes == 3 ? 3 : 1, 3, 3}), .repeats_constant = true,
                        .first_axis = along};
    for (int axis = 3 - axes; axis < 3; axis++) {
        kernel.weights[axis] = axis == along ? SLOPE : SMOOTH;
    }
    return kernel;
}

bool structure_tensor(const Tensor *out, const Tensor *image, int axes, const Separable *gaussian,
                      Border border, const Monitor *monitor, Error *error) {
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Tensor product = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
    const Tensor smoothed = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
    const double count = (double)out->layout.shape.dims[0];
    const Monitor early = monitor_part(monitor, 0, 0);
    Tensor slopes[3];
    bool ok = true;
    for (int i = 0; ok && i < axes; i++) {
        const Separable derivative = sobel_kernel(3 - axes + i, axes);
        slopes[i] = workspace_tensor(&workspace, DTYPE_FLOAT32, image->layout.shape);
        ok = !workspace.failed &&
             correlate_separable(&slopes[i], image, &derivative, border, &early, error);
    }
    for (int i = 0, done = 0; ok && i < axes; i++) {
        for (int j = i; ok && j < axes; j++, done++) {
            const Monitor part = monitor_part(monitor, done / count, (done + 1) / count);
            const Tensor component = tensor_narrow(out, 0, range_of(done, 1));
            ok = APPLY(&product, "a * b", error, slopes[i], slopes[j]) &&
                 correlate_separable(&smoothed, &product, gaussian, border, &part, error) &&
                 tensor_copy(&component, &smoothed, NULL, error);
        }
    }
    workspace_free(&workspace);
    return ok;
}
