#include "lib/measure/histogram.h"

#include "lib/device/runs.h"

#include <math.h>
#include <string.h>

#define GPU_ITEMS 256
#define GROUPS_PER_UNIT 8
#define MOST_AT_ONCE GIB // elements in a launch, so that 32-bit counts cannot overflow

// The key of the type's least value that is at least `value`. Zero gives the key of -0.
static int64_t key_from(DType dtype, double value) {
    if (dtype_is_integer(dtype)) {
        return (int64_t)ceil(fmin(fmax(value, -0x1p33), 0x1p33)) +
               (dtype == DTYPE_UINT32 ? INT32_MIN : 0);
    }
    float real = (float)value;
    real = real < value ? nextafterf(real, INFINITY) : real;
    real = real == 0 ? -0.0F : real;
    int32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

// The key of the type's greatest value that is at most `value`.
static int64_t key_until(DType dtype, double value) {
    return key_from(dtype, nextafter(value, INFINITY)) - 1;
}

double rank_search_value(const RankSearch *search, DType dtype) {
    if (dtype_is_integer(dtype)) {
        return (double)(search->low - (dtype == DTYPE_UINT32 ? INT32_MIN : 0));
    }
    return float_from_key((int32_t)search->low);
}

// The arguments of kernels/measure/histogram.cl that define the bins.
typedef struct {
    int64_t low, high, bins;
    int shift;
    const Buffer *firsts;
    double origin, scale;
} Binning;

static bool count_keys(int64_t *counts, const Binning *binning, const Tensor *values,
                       Error *error) {
    Device *device = values->buffer->device;
    const int items = device->gpu_kernels ? GPU_ITEMS : 1;
    const Tiling tiling =
        tiling_of(device, run_width(device, 4), 1, items, "%s", tensor_input_option(values->dtype));
    const int64_t count = shape_count(&values->layout.shape);
    cl_uint found[MOST_BINS];
    Buffer *totals = buffer_new(device, sizeof found, error);
    bool ok = totals != NULL;
    for (int64_t first = 0; ok && first < count; first += MOST_AT_ONCE) {
        const int64_t length = min64(count - first, MOST_AT_ONCE);
        const int64_t span = round_up(
            divide_up(length, GROUPS_PER_UNIT * (int64_t)device->info.compute_units), 4 * KIB);
        const Launch launch = {"measure/histogram.cl",    "count",          tiling.options.text,
                               {divide_up(length, span)}, .items = {items}, .is_indivisible = true};
        ok =
            buffer_zero(totals, error) &&
            LAUNCH(device, &launch, error, ARG_BUFFER(totals), ARG_BUFFER(values->buffer),
                   ARG_LONG(first), ARG_LONG(first + length), ARG_LONG(span), ARG_INT(binning->low),
                   ARG_INT(binning->high), ARG_INT(binning->shift), ARG_BUFFER(binning->firsts),
                   ARG_INT(binning->bins), ARG_FLOAT(binning->origin), ARG_FLOAT(binning->scale)) &&
            buffer_read(totals, found, sizeof found, error);
        for (int64_t bin = 0; ok && bin < binning->bins; bin++) {
            counts[bin] += found[bin];
        }
    }
    buffer_free(totals);
    return ok;
}

bool histogram_add(int64_t *counts, const double *edges, int64_t bins, const Tensor *values,
                   Error *error) {
    const DType dtype = values->dtype;
    bool ok = true;
    for (int64_t first = 0; ok && first < bins; first += MOST_BINS) {
        const int64_t end = min64(first + MOST_BINS, bins);
        Binning binning = {
            max64(key_from(dtype, edges[first]), INT32_MIN),
            min64(end == bins ? key_until(dtype, edges[end]) : key_from(dtype, edges[end]) - 1,
                  INT32_MAX),
            .origin = edges[first], .scale = (double)(end - first) / (edges[end] - edges[first])};
        cl_int firsts[MOST_BINS];
        for (; first + binning.bins < end &&
               key_from(dtype, edges[first + binning.bins]) <= binning.high;
             binning.bins++) {
            firsts[binning.bins] =
                (cl_int)max64(key_from(dtype, edges[first + binning.bins]), INT32_MIN);
        }
        if (binning.low <= binning.high) {
            Buffer *table = buffer_from(values->buffer->device, firsts,
                                        binning.bins * (int64_t)sizeof *firsts, error);
            binning.firsts = table;
            ok = table && count_keys(counts + first, &binning, values, error);
            buffer_free(table);
        }
    }
    return ok;
}

bool count_near_zero(int64_t *count, double most, const Tensor *values, Error *error) {
    return histogram_add(count, (const double[]){-most, most}, 1, values, error);
}

void rank_search_begin(RankSearch *search, int64_t rank, DType dtype, const Moments *moments) {
    *search = (RankSearch){key_from(dtype, moments->least), key_until(dtype, moments->greatest),
                           .rank = rank};
}

static int shift_of(const RankSearch *search) {
    int shift = 0;
    while ((search->high - search->low) >> shift >= MOST_BINS) {
        shift++;
    }
    return shift;
}

bool rank_searches_add(RankSearch *searches, int64_t count, const Tensor *values, Error *error) {
    bool ok = true;
    for (RankSearch *search = searches; ok && search < searches + count; search++) {
        const RankSearch *same = searches;
        while (same->low != search->low || same->high != search->high) {
            same++;
        }
        const Binning binning = {search->low, search->high, MOST_BINS, .shift = shift_of(search)};
        if (same < search) {
            memcpy(search->counts, same->counts, sizeof search->counts);
        } else if (search->low < search->high) {
            ok = count_keys(search->counts, &binning, values, error);
        }
    }
    return ok;
}

bool rank_searches_narrow(RankSearch *searches, int64_t count) {
    bool goes_on = false;
    for (RankSearch *search = searches; search < searches + count; search++) {
        const int64_t width = (int64_t)1 << shift_of(search);
        for (int bin = 0;
             search->low + width <= search->high && search->rank >= search->counts[bin]; bin++) {
            search->rank -= search->counts[bin];
            search->low += width;
        }
        search->high = min64(search->high, search->low + width - 1);
        memset(search->counts, 0, sizeof search->counts);
        goes_on = goes_on || search->low < search->high;
    }
    return goes_on;
}
