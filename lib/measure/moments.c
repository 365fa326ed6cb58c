#include "lib/measure/moments.h"

#include "lib/base/system.h"
#include "lib/device/runs.h"

#include <math.h>
#include <stdlib.h>

// Mirrors kernels/measure/moments.cl.
enum { LEAST, GREATEST, COUNT, SUM, SQUARES, PAIRS, PRODUCTS, MISFIT, SHIFT, FIELDS };

#define GPU_ITEMS 256
#define GROUPS_PER_UNIT 4
#define TOGETHER 4 // runs that an item loads in a round
#define MOST_ROUNDS 65536
#define MOST_SINGLE_ROUNDS 64 // where sums are float32

double moments_mean(const Moments *moments) {
    return moments->count ? moments->sum / (double)moments->count : NAN;
}

double moments_deviation(const Moments *moments) {
    return moments->count ? sqrt(moments->spread / (double)moments->count) : NAN;
}

// Adds the work-groups' sums to `moments`. Each spread is first shifted to the new overall mean.
static void merge(Moments *moments, const double *first, const double *end) {
    Moments all = *moments;
    all.least = all.count ? all.least : INFINITY;
    all.greatest = all.count ? all.greatest : -INFINITY;
    for (const double *group = first; group < end; group += FIELDS) {
        const bool counts = group[COUNT] > 0;
        all.least = counts && group[LEAST] < all.least ? group[LEAST] : all.least;
        all.greatest = counts && group[GREATEST] > all.greatest ? group[GREATEST] : all.greatest;
        all.sum += group[SHIFT] * group[COUNT] + group[SUM];
        all.count += (int64_t)group[COUNT];
        all.pairs += (int64_t)group[PAIRS];
        all.products += group[PRODUCTS];
        all.misfit += group[MISFIT];
    }
    if (all.count == 0) {
        return;
    }
    const double mean = moments_mean(&all);
    all.spread +=
        moments->count ? pow(moments_mean(moments) - mean, 2) * (double)moments->count : 0;
    for (const double *group = first; group < end; group += FIELDS) {
        const double gap = group[SHIFT] - mean;
        all.spread += group[SQUARES] + gap * (2 * group[SUM] + gap * group[COUNT]);
    }
    all.spread = fmax(all.spread, 0);
    all.not_finite -= all.count - moments->count;
    *moments = all;
}

static bool read_wide(const Buffer *buffer, double *values, int64_t count, Error *error) {
    return buffer->device->info.has_doubles
               ? buffer_read(buffer, values, count * (int64_t)sizeof *values, error)
               : buffer_read_as_doubles(buffer, values, count, error);
}

bool moments_add(Moments *moments, const Tensor *values, const Tensor *others, Error *error) {
    Device *device = values->buffer->device;
    const int items = device->gpu_kernels ? GPU_ITEMS : 1;
    const Tiling tiling = tiling_of(device, device->gpu_kernels ? 4 : 8, TOGETHER, items, "%s %s%s",
                                    tensor_input_option(values->dtype), others ? "-DOther=" : "",
                                    others ? kernel_type(others->dtype) : "");
    const int64_t count = shape_count(&values->layout.shape);
    const int64_t at_once = (int64_t)items * tiling.width * tiling.rows;
    const int64_t share = divide_up(count, GROUPS_PER_UNIT * (int64_t)device->info.compute_units);
    const int64_t span = min64(divide_up(share, at_once),
                               device->info.has_doubles ? MOST_ROUNDS : MOST_SINGLE_ROUNDS) *
                         at_once;
    const int64_t groups = divide_up(count, span);
    const Launch launch = {"measure/moments.cl", "measure",
                           tiling.options.text,  {groups},
                           .items = {items},     .is_indivisible = true};
    Buffer *results = buffer_new(device, groups * FIELDS * (int64_t)sizeof(double), error);
    double *read = NULL;
    const bool ok =
        results &&
        LAUNCH(device, &launch, error, ARG_BUFFER(results), ARG_BUFFER(values->buffer),
               ARG_BUFFER((others ? others : values)->buffer), ARG_LONG(count), ARG_LONG(span)) &&
        (read = allocate(groups * FIELDS, sizeof *read, error)) &&
        read_wide(results, read, groups * FIELDS, error);
    if (ok) {
        moments->not_finite += count;
        merge(moments, read, read + groups * FIELDS);
    }
    (ok ? buffer_free_idle : buffer_free)(results);
    free(read);
    return ok;
}

bool find_value(const Tensor *values, double value, int64_t *index, Error *error) {
    Device *device = values->buffer->device;
    const int64_t count = shape_count(&values->layout.shape);
    const Launch launch = launch_lines("measure/find.cl", "find", NULL, 1, count);
    cl_uint first = UINT32_MAX;
    Buffer *found = buffer_from(device, &first, sizeof first, error);
    const bool ok = found &&
                    LAUNCH(device, &launch, error, ARG_BUFFER(found), ARG_BUFFER(values->buffer),
                           ARG_LONG(count), ARG_FLOAT(value)) &&
                    buffer_read(found, &first, sizeof first, error);
    buffer_free(found);
    *index = first;
    return ok;
}
