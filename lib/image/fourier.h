// Fourier transforms of any length along one axis of a plain tensor, scaled as in numpy.fft.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/tensor.h"

#define LONGEST_TRANSFORM ((int64_t)1 << 23)
// The FFT libraries handle prime factors up to 7 up to this length, and only powers of two beyond.
// Other lengths cost about four times as much.
#define LONGEST_MIXED_TRANSFORM 4096

typedef struct {
    int axis;
    int64_t length; // a shorter input is padded with zeros, and a shorter output is cut
    bool inverse;
    bool shifts;           // the zero frequency lies in the middle
    const Tensor *factors; // or NULL; the input is first multiplied by their conjugates
} Transform;

// Each tensor is float32 or complex64, and `out` may be `in`. For a real output, the input holds
// the frequencies up to length / 2.
bool fourier_transform(const Tensor *out, const Tensor *in, const Transform *transform,
                       const Monitor *monitor, Error *error);
int64_t fourier_bytes(const Device *device, int64_t length);
