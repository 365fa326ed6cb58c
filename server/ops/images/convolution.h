// What convolve and deconvolve share: reading a kernel, and choosing how to apply it.
#pragma once

#include "lib/image/correlate.h"
#include "server/ops/images/image.h"

extern const Param CONVOLUTION_METHOD_PARAM[];

// Sets the window, and gives the weights.
double *convolution_read_weights(Call *call, const char *field, const ImageSource *image,
                                 Kernel *kernel, Error *error);
// From the parameter `kernels`.
bool convolution_read_factors(Call *call, const ImageSource *image, Kernel *kernel, Error *error);
bool convolution_factorise(Call *call, Kernel *kernel, Error *error);
// Also reads the border, and reports the method.
bool convolution_settle_method(Call *call, const ImageSource *image, Kernel *kernel, Error *error);
bool convolution_flip(Call *call, const Kernel *kernel, Kernel *flipped, Error *error);
// Gives the kernel another method for this slab, if an FFT would spoil the result.
bool convolution_avoid_bad_fft(Call *call, const Tensor *image, const Moments *moments,
                               Kernel *kernel, Error *error);
