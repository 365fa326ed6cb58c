// Batched complex FFTs in place, through clFFT or VkFFT. Planning takes seconds, so plans are
// kept: ask for the same length and batch where you can.
#pragma once

#include "lib/device/buffer.h"

// `batch` transforms of `length` follow each other from the buffer's start. The length's factors
// must be at most 13. Neither direction is scaled.
typedef struct {
    int64_t length, batch;
} FftShape;

// One batch size for each length, whatever the job, so that one plan serves. It is small enough
// to stay in the device's cache through several passes, unless `least_batch` is not.
FftShape fft_usual_shape(const Device *device, int64_t length, int64_t least_batch);
int64_t fft_bytes(FftShape shape);
bool fft_transform(const Buffer *buffer, FftShape shape, bool inverse, Error *error);
const char *fft_library_name(const Device *device);
void fft_release_plans(Device *device);
