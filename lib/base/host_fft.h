// A float64 FFT of power-of-two length on the host, for tables and short profiles. For those,
// planning a device FFT would take far longer than the work, and float32 is too coarse.
//
// No library serves here. Debian's double-precision FFT libraries are under the GPL, which an MIT
// program cannot ship with, and Debian's KISS FFT is single precision only.
#pragma once

#include "lib/base/error.h"

#include <complex.h>
#include <stdint.h>

typedef struct {
    int64_t length;
    double complex *roots; // exp(-2 pi i k / length) for every k under length
} HostFft;

bool host_fft_plan(HostFft *fft, int64_t length, Error *error);
void host_fft_release(HostFft *fft);
// Forward, in place, unscaled.
void host_fft(const HostFft *fft, double complex *values);
// The successor of `reversed` when counting from 0 with the log2(length) bits in reverse order.
int64_t next_bit_reversed(int64_t reversed, int64_t length);
