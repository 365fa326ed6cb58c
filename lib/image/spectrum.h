// Spectra of real images, and correlation through them.
#pragma once

#include "lib/image/border.h"

// Of the transforms that correlate such an image over a window without wrapping round.
Shape spectrum_lengths(const Shape *image, const Window *window);
Shape spectrum_shape(const Shape *lengths);
// For so many spectra, and the scratch of any function here.
int64_t spectra_bytes(const Device *device, const Shape *lengths, int count);

// Of an image that is followed by zeros, such as a kernel.
bool spectrum_of(const Tensor *spectrum, const Tensor *image, const Shape *lengths,
                 const Monitor *monitor, Error *error);
// Of an image within its border.
bool spectrum_of_padded(const Tensor *spectrum, const Tensor *image, const Window *window,
                        Border border, const Monitor *monitor, Error *error);
// From the spectra of a padded image and of a kernel.
bool spectrum_correlate(const Tensor *out, const Tensor *image, const Tensor *kernel,
                        const Shape *lengths, const Monitor *monitor, Error *error);
