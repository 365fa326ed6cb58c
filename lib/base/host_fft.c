#include "lib/base/host_fft.h"

#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

bool host_fft_plan(HostFft *fft, int64_t length, Error *error) {
    *fft = (HostFft){length, allocate(length, sizeof *fft->roots, error)};
    for (int64_t k = 0; fft->roots && k < length; k++) {
        const int64_t quarter = length / 4;
        fft->roots[k] = quarter > 0 && k >= quarter
                            ? -I * fft->roots[k - quarter]
                            : cexp(-2 * M_PI * I * (double)k / (double)length);
    }
    return fft->roots != NULL;
}

void host_fft_release(HostFft *fft) {
    free(fft->roots);
    fft->roots = NULL;
}

int64_t next_bit_reversed(int64_t reversed, int64_t length) {
    int64_t bit = length / 2;
    for (; reversed & bit; bit >>= 1) {
        reversed ^= bit;
    }
    return reversed | bit;
}

void host_fft(const HostFft *fft, double complex *values) {
    const int64_t length = fft->length;
    for (int64_t i = 0, j = 0; i < length; i++, j = next_bit_reversed(j, length)) {
        if (i < j) {
            double complex held = values[i];
            values[i] = values[j];
            values[j] = held;
        }
    }
    for (int64_t half = 1, step = length / 2; half < length; half *= 2, step /= 2) {
        for (double complex *block = values; block < values + length; block += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                double complex odd = block[half + k] * fft->roots[k * step];
                block[half + k] = block[k] - odd;
                block[k] += odd;
            }
        }
    }
}
