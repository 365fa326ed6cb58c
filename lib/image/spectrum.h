// Spectra of real images, and correlation through them.
#pragma once

#include "lib/image/border.h"

// The FFT lengths that correlate such an image over a window without wrapping around.
Shape spectrum_lengths(const Shape *image, const Window *window);
Shape spectrum_shape(const Shape *lengths);
// The memory for `count` spectra, plus the scratch memory of any function in this file.
int64_t spectra_bytes(const Device *device, const Shape *lengths, int count);

// The spectrum of an image that is padded with zeros, such as a kernel.
bool spectrum_of(const Tensor *spectrum, const Tensor *image, const Shape *lengths,
                 const Monitor *monitor, Error *error);
// The spectrum of an image that is padded with its border.
bool spectrum_of_padded(const Tensor *spectrum, const Tensor *image, const Window *window,
                        Border border, const Monitor *monitor, Error *error);
// Correlates an image with a kernel, given the spectra from spectrum_of_padded and spectrum_of.
bool spectrum_correlate(const Tensor *out, const Tensor *image, const Tensor *kernel,
                        const Shape *lengths, const Monitor *monitor, Error *error);
