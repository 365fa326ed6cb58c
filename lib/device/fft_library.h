// What fft.c needs of an FFT library.
#pragma once

#include "lib/device/fft.h"

typedef struct {
    const char *name;
    void *(*plan)(Device *device, FftShape shape, Error *error);
    bool (*run)(void *plan, const Buffer *buffer, bool inverse, Error *error);
    void (*release)(void *plan);
} FftLibrary;

extern const FftLibrary CLFFT_LIBRARY;
extern const FftLibrary VKFFT_LIBRARY;
