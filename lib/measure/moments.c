#include "lib/measure/moments.h"

#include "lib/base/system.h"
#include "lib/device/runs.h"

#include <math.h>
#include <stdlib.h>

// Mirrors kernels/moments.cl.
enum { LEAST, GREATEST, COUNT, SUM, SQUARES, PAIRS, PRODUCTS, MISFIT, SHIFT, FIELDS };

#define GPU_ITEMS 256
#define GROUPS_PER_UNIT 4
#define LONGEST_SPAN (16 * MIB)
#define LONGEST_SINGLE_SUM 256 // where sums are float32

double moments_mean(const Moments *moments) {
    return moments->count ? moments->sum / (double)moments->count : NAN;
}

double moments_deviation(const Moments *moments) {
    return moments->count ? sqrt(moments->spread / (double)moments->count) : NAN;
}

// By Chan's formula.
static void merge(Moments *moments, const double *group) {
    const double before = (double)moments->count;
    const double count = group[COUNT];
    if (count == 0) {
        return;
    }
    const double gap = before > 0 ? group[SHIFT] - moments_mean(moments) + group[SUM] / count : 0;
    moments->spread += fmax(group[SQUARES] - group[SUM] * group[SUM] / count, 0) +
                       gap * gap * before * count / (before + count);
    moments->least = before > 0 ? fmin(moments->least, group[LEAST]) : group[LEAST];
    moments->greatest = before > 0 ? fmax(moments->greatest, group[GREATEST]) : group[GREATEST];
    moments->sum += group[SHIFT] * count + group[SUM];
    moments->count += (int64_t)count;
    moments->not_finite -= (int64_t)count;
    moments->pairs += (int64_t)group[PAIRS];
    moments->products += group[PRODUCTS];
    moments->misfit += group[MISFIT];
}

bool moments_add(Moments *moments, const Tensor *values, const Tensor *others, Error *error) {
    Device *device = values->buffer->device;
    const bool is_wide = device->info.has_doubles;
    const int items = device->gpu_kernels ? GPU_ITEMS : 1;
    const Tiling tiling = tiling_of(device, device->gpu_kernels ? 4 : 8, 1, items, "%s %s%s",
                                    tensor_input_option(values->dtype), others ? "-DOther=" : "",
                                    others ? kernel_type(others->dtype) : "");
    const int64_t count = shape_count(&values->layout.shape);
    const int64_t at_once = (int64_t)items * tiling.width;
    const int64_t span = min64(
        round_up(divide_up(count, GROUPS_PER_UNIT * (int64_t)device->info.compute_units), at_once),
        is_wide ? LONGEST_SPAN : LONGEST_SINGLE_SUM * at_once);
    const int64_t groups = divide_up(count, span);
    const int64_t bytes = groups * FIELDS * (int64_t)(is_wide ? sizeof(double) : sizeof(float));
    const Launch launch = {
        "moments.cl", "measure", tiling.options.text, {groups}, .items = {items}};
    void *read = allocate(bytes, 1, error);
    Buffer *results = read ? buffer_new(device, bytes, error) : NULL;
    const bool ok =
        results &&
        LAUNCH(device, &launch, error, ARG_BUFFER(results), ARG_BUFFER(values->buffer),
               ARG_BUFFER((others ? others : values)->buffer), ARG_LONG(count), ARG_LONG(span)) &&
        buffer_read(results, read, bytes, error);
    moments->not_finite += count;
    for (int64_t group = 0; ok && group < groups; group++) {
        double fields[FIELDS];
        for (int64_t i = 0, at = group * FIELDS; i < FIELDS; i++, at++) {
            fields[i] = is_wide ? ((const double *)read)[at] : ((const float *)read)[at];
        }
        merge(moments, fields);
    }
    buffer_free(results);
    free(read);
    return ok;
}

bool find_value(const Tensor *values, double value, int64_t *index, Error *error) {
    Device *device = values->buffer->device;
    const int64_t count = shape_count(&values->layout.shape);
    const Launch launch = launch_lines("find.cl", "find", NULL, 1, count);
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
