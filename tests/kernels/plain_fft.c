// Stands in for the FFT libraries; see kernels.mk. Their kernels are not ours to check, take
// Oclgrind long, and in clFFT order global memory with a local fence, which it reports as a race.
#include "lib/base/system.h"
#include "lib/device/fft.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

bool plain_fft(const Buffer *buffer, FftShape shape, bool inverse,
               Error *error) __asm__("__wrap_fft_transform");

bool plain_fft(const Buffer *buffer, FftShape shape, bool inverse, Error *error) {
    const int64_t length = shape.length;
    float complex *in = allocate(length * shape.batch, sizeof *in, error);
    float complex *out = buffer->pages;
    const bool ok = in && buffer_read(buffer, in, fft_bytes(shape), error);
    for (int64_t k = 0; ok && k < length; k++) {
        const double complex turn =
            cexp((inverse ? 2 : -2) * I * M_PI * (double)k / (double)length);
        for (int64_t first = 0; first < length * shape.batch; first += length) {
            double complex sum = 0;
            for (int64_t x = length - 1; x >= 0; x--) {
                sum = sum * turn + in[first + x];
            }
            out[first + k] = (float complex)sum;
        }
    }
    free(in);
    return ok;
}
