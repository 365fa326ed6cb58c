#include "lib/recon/filter_response.h"

#include "lib/base/host_fft.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

const char *const FILTER_NAMES[] = {"ramp",  "shepp-logan", "cosine", "hamming", "hann",
                                    "tukey", "lanczos",     "parzen", NULL};

static double sinc(double x) {
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

// f runs from 0 to 1 at the cutoff.
static double window(FilterKind kind, double f) {
    switch (kind) {
    case FILTER_RAMP:
        return 1;
    case FILTER_SHEPP_LOGAN:
        return sinc(f / 2);
    case FILTER_COSINE:
        return cos(M_PI * f / 2);
    case FILTER_HAMMING:
        return 0.54 + 0.46 * cos(M_PI * f);
    case FILTER_HANN:
        return 0.5 + 0.5 * cos(M_PI * f);
    case FILTER_TUKEY:
        return f <= 0.5 ? 1 : 0.5 - 0.5 * cos(2 * M_PI * f);
    case FILTER_LANCZOS:
        return sinc(f);
    case FILTER_PARZEN:
        return f <= 0.5 ? 1 - 6 * f * f * (1 - f) : 2 * pow(1 - f, 3);
    }
    return 1;
}

// The ramp is sampled in space: sampling |f| instead would lose the mean and cup the slice.
double *filter_response(FilterKind kind, double cutoff, int64_t length, Error *error) {
    HostFft fft = {0};
    double complex *kernel = allocate(length, sizeof *kernel, error);
    double *response = kernel && host_fft_plan(&fft, length, error)
                           ? allocate(length / 2 + 1, sizeof *response, error)
                           : NULL;
    if (response) {
        kernel[0] = 0.25;
        for (int64_t n = 1; n <= length / 2; n += 2) {
            kernel[n] = kernel[length - n] = -1 / (M_PI * M_PI * (double)(n * n));
        }
        host_fft(&fft, kernel);
        for (int64_t k = 0; k <= length / 2; k++) {
            double f = 2 * (double)k / (double)length / cutoff;
            response[k] = f <= 1 ? creal(kernel[k]) * window(kind, f) : 0;
        }
    }
    host_fft_release(&fft);
    free(kernel);
    return response;
}
