// Batched complex FFTs in place, through clFFT or VkFFT. Planning takes seconds, so plans are
// cached: use the same length and batch where you can.
#pragma once

#include "lib/device/buffer.h"

// `batch` transforms of `length` follow each other from the buffer's start. The length's factors
// must be at most 13. Neither direction is scaled.
typedef struct {
    int64_t length, batch;
} FftShape;

// Gives the same batch size for a length in every job, so that one plan serves them all. The batch
// fits in the device's cache, unless `least_batch` forces a larger one.
FftShape fft_usual_shape(const Device *device, int64_t length, int64_t least_batch);
int64_t fft_bytes(FftShape shape);
bool fft_transform(const Buffer *buffer, FftShape shape, bool inverse, Error *error);
const char *fft_library_name(const Device *device);
void fft_release_plans(Device *device);
