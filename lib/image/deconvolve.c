#include "lib/image/deconvolve.h"

#include "lib/formula/formula.h"

#include <math.h>

// Blurred values under this fraction of the peak count as 0. An FFT rounds far more coarsely than a
// direct sum, and dividing by its rounding error would spoil the whole image.
#define FLOOR 1e-20
#define FFT_FLOOR 1e-6

bool deconvolve(const Tensor *out, const Tensor *image, const Deconvolution *deconvolution,
                const Monitor *monitor, Error *error) {
    const Shape *shape = &image->layout.shape;
    const double peak = deconvolution->peak > 0 ? deconvolution->peak : 1;
    const double least = peak * (deconvolution->blur.method == METHOD_FFT ? FFT_FLOOR : FLOOR);
    const ShortText compare = short_text("max(a, 0) / max(b, " REAL ")", fmax(least, 1e-37));
    Workspace workspace = {.device = out->buffer->device, .error = error};
    const Tensor ratio = workspace_tensor(&workspace, DTYPE_FLOAT32, *shape);
    const Tensor factor = workspace_tensor(&workspace, DTYPE_FLOAT32, *shape);
    Correlator blur;
    Correlator transpose;
    bool ok = correlator_prepare(&blur, &deconvolution->blur, shape, &workspace, error) &&
              correlator_prepare(&transpose, &deconvolution->transpose, shape, &workspace, error) &&
              !workspace.failed &&
              buffer_fill(out->buffer, (float)peak, range_of(0, shape_count(shape)), error);
    const double count = (double)deconvolution->iterations;
    for (int64_t done = 0; ok && done < deconvolution->iterations; done++) {
        const Monitor now = monitor_part(monitor, (double)done / count, (double)done / count);
        ok = correlator_apply(&blur, &ratio, out, &now, error) &&
             APPLY(&ratio, compare.text, error, *image, ratio) &&
             correlator_apply(&transpose, &factor, &ratio, &now, error) &&
             APPLY(out, "a * max(b, 0)", error, *out, factor);
    }
    workspace_free(&workspace);
    return ok;
}

int64_t deconvolve_bytes(const Device *device, const Shape *shape,
                         const Deconvolution *deconvolution) {
    return 2 * image_bytes(shape) + correlator_bytes(&deconvolution->blur, device, shape, 2);
}
