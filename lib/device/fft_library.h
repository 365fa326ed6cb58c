// What fft.c needs of an FFT library.
#pragma once

#include "lib/device/fft.h"

typedef struct {
    const char *name;
    size_t plan_bytes;
    // Fills in a zeroed plan. A plan that failed is not released.
    bool (*plan)(void *plan, Device *device, FftShape shape, Error *error);
    bool (*run)(void *plan, const Buffer *buffer, bool inverse, Error *error);
    void (*release)(void *plan);
} FftLibrary;

extern const FftLibrary CLFFT_LIBRARY;
extern const FftLibrary VKFFT_LIBRARY;
