// Statistics on the host, of the few slices that calibrate a solver.

#include "lib/recon/iterative_parts.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

float *download_floats(const Buffer *buffer, int64_t count, Error *error) {
    float *values = allocate_pages(count * (int64_t)sizeof *values, error);
    if (values && !buffer_read(buffer, values, count * (int64_t)sizeof *values, error)) {
        free(values);
        return NULL;
    }
    return values;
}

Summary summary_of(const float *values, int64_t count) {
    Summary summary = {0};
    int64_t positive = 0;
    for (int64_t i = 0; i < count; i++) {
        summary.largest = fabsf(values[i]) > summary.largest ? fabsf(values[i]) : summary.largest;
        summary.squares += (double)values[i] * values[i];
        summary.mean_of_positive += values[i] > 0 ? values[i] : 0;
        positive += values[i] > 0;
    }
    summary.mean_of_positive /= (double)max64(positive, 1);
    double samples[4099];
    const int64_t taken = min64(count, COUNT_OF(samples));
    for (int64_t i = 0; i < taken; i++) {
        samples[i] = fabsf(values[i * count / taken]);
    }
    summary.bright = quantile_of(samples, taken, 0.995);
    return summary;
}

bool summarize(const Buffer *buffer, int64_t count, Summary *summary, Error *error) {
    float *values = download_floats(buffer, count, error);
    *summary = values ? summary_of(values, count) : (Summary){0};
    free(values);
    return values != NULL;
}
