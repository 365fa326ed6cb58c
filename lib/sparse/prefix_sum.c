#include "lib/sparse/prefix_sum.h"

#include "lib/device/launch.h"

#define RUN 32

bool prefix_sum(Buffer *counts, int64_t count, Error *error) {
    Device *device = counts->device;
    const int64_t runs = divide_up(count, RUN);
    const Launch total = launch_lines("sparse/prefix_sum.cl", "total_runs", NULL, 1, runs);
    const Launch sum = launch_lines("sparse/prefix_sum.cl", "sum_runs", NULL, 1, runs);
    Buffer *starts = NULL;
    bool ok =
        (runs <= 1 ||
         ((starts = buffer_new(device, runs * (int64_t)sizeof(cl_uint), error)) &&
          LAUNCH(device, &total, error, ARG_BUFFER(starts), ARG_BUFFER(counts), ARG_LONG(count)) &&
          prefix_sum(starts, runs, error))) &&
        LAUNCH(device, &sum, error, ARG_BUFFER(counts), ARG_BUFFER(starts), ARG_LONG(count));
    buffer_free(starts);
    return ok;
}

bool prefix_sum_with_total(Buffer *counts, int64_t count, int64_t *total, Error *error) {
    cl_uint last = 0;
    const bool ok = prefix_sum(counts, count + 1, error) &&
                    buffer_read_at(counts, count * (int64_t)sizeof last, &last, sizeof last, error);
    *total = last;
    return ok;
}
