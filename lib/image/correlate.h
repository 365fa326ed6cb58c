// Weighted sums over a window: directly, one axis at a time, or by FFT.
#pragma once

#include "lib/image/border.h"

// The weights along z, y and x, whose outer product is the kernel; NULL for a single 1.
typedef struct {
    Window window;
    const double *weights[3];
    // As in scipy.ndimage.sobel: every pass pads with the same constant, so their order matters.
    bool repeats_constant;
    int first_axis; // the others follow in order
} Separable;

// Needs one image of scratch memory.
bool correlate_separable(const Tensor *out, const Tensor *image, const Separable *kernel,
                         Border border, const Monitor *monitor, Error *error);

// The order matches CORRELATION_METHODS.
typedef enum { METHOD_AUTO, METHOD_DIRECT, METHOD_SEPARABLE, METHOD_FFT } CorrelationMethod;
extern const char *const CORRELATION_METHODS[];

typedef struct {
    Window window;
    const double *weights; // (z, y, x)
    bool is_separable;
    Separable factors;
    Border border;
    CorrelationMethod method; // not METHOD_AUTO
} Kernel;

// Sets the factors if the weights are an outer product. `storage` holds the taps of all three axes.
void kernel_factorise(Kernel *kernel, double *storage);
// The kernel of the transposed operator. `storage` holds the weights and the taps of all axes.
Kernel kernel_flipped(const Kernel *kernel, double *storage);
// The fastest method for an image of this shape.
CorrelationMethod kernel_choose_method(const Kernel *kernel, const Device *device,
                                       const Shape *shape, bool may_transform);

// A kernel on the device, ready for images of one shape.
typedef struct {
    const Kernel *kernel;
    Tensor weights; // or their spectrum
} Correlator;

// The correlator's buffer comes from the workspace.
bool correlator_prepare(Correlator *correlator, const Kernel *kernel, const Shape *shape,
                        Workspace *workspace, Error *error);
bool correlator_apply(const Correlator *correlator, const Tensor *out, const Tensor *image,
                      const Monitor *monitor, Error *error);
// For `count` correlators of which one runs at a time.
int64_t correlator_bytes(const Kernel *kernel, const Device *device, const Shape *shape, int count);
