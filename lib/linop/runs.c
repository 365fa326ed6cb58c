#include "lib/linop/runs.h"

#include "lib/base/system.h"

#include <stdlib.h>

#define KERNELS "linop/runs.cl"
#define FLOATS_IN_A_PART 256 // which float32 sums well enough
#define MOST_PARTS 8192

static bool dot(const Buffer *values, const Buffer *others, int64_t other_pitch, Runs runs,
                double *dots, Error *error) {
    Device *device = values->device;
    const int64_t parts = min64(divide_up(runs.length, FLOATS_IN_A_PART), MOST_PARTS);
    const int64_t each = divide_up(runs.length, parts);
    const int64_t bytes = runs.count * parts * (int64_t)sizeof(float);
    const Launch launch = launch_lines(KERNELS, "dot_runs", NULL, runs.count, parts);
    float *sums = allocate(1, bytes, error);
    Buffer *partial = sums ? buffer_new(device, bytes, error) : NULL;
    const bool ok = partial &&
                    LAUNCH(device, &launch, error, ARG_BUFFER(partial), ARG_BUFFER(values),
                           ARG_LONG(runs.length), ARG_BUFFER(others), ARG_LONG(other_pitch),
                           ARG_INT(parts), ARG_LONG(device->gpu_kernels ? 1 : each),
                           ARG_LONG(device->gpu_kernels ? parts : 1), ARG_LONG(each)) &&
                    buffer_read(partial, sums, bytes, error);
    for (int64_t run = 0; ok && run < runs.count; run++) {
        dots[run] = 0;
        for (int64_t part = 0; part < parts; part++) {
            dots[run] += sums[run * parts + part];
        }
    }
    buffer_free(partial);
    free(sums);
    return ok;
}

bool runs_dot(const Buffer *values, const Buffer *others, Runs runs, double *dots, Error *error) {
    return dot(values, others, runs.length, runs, dots, error);
}

bool runs_dot_vector(const Buffer *values, const Buffer *vector, Runs runs, double *dots,
                     Error *error) {
    return dot(values, vector, 0, runs, dots, error);
}

bool runs_add(Buffer *to, const Buffer *from, const double *factors, Runs runs, Error *error) {
    const Launch launch = launch_lines(KERNELS, "add_runs", NULL, runs.count, runs.length);
    Buffer *table = buffer_from_doubles(to->device, factors, runs.count, error);
    const bool ok = table && LAUNCH(to->device, &launch, error, ARG_BUFFER(to), ARG_BUFFER(from),
                                    ARG_BUFFER(table), ARG_INT(runs.length));
    buffer_free(table);
    return ok;
}

bool runs_multiply(Buffer *to, const Buffer *first, const Buffer *second, Runs runs, Error *error) {
    const Launch launch = launch_lines(KERNELS, "multiply_runs", NULL, runs.count, runs.length);
    return LAUNCH(to->device, &launch, error, ARG_BUFFER(to), ARG_BUFFER(first), ARG_BUFFER(second),
                  ARG_INT(runs.length));
}

bool runs_mix(Buffer *to, int64_t mixes, double keep, const Buffer *from, Runs runs,
              const Buffer *factors, Error *error) {
    const int64_t span = to->device->gpu_kernels ? 1 : 16;
    const Launch launch =
        launch_lines(KERNELS, "mix_runs", NULL, mixes, divide_up(runs.length, span));
    return LAUNCH(to->device, &launch, error, ARG_BUFFER(to), ARG_FLOAT(keep), ARG_BUFFER(from),
                  ARG_INT(runs.count), ARG_INT(runs.length), ARG_BUFFER(factors), ARG_INT(span));
}
