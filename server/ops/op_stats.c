#include "lib/image/similarity.h"
#include "lib/measure/histogram.h"
#include "server/ops/image.h"
#include "server/ops/measuring.h"

#include <inttypes.h>
#include <math.h>

#define MOST_PERCENTILES 101

static const Param STATS_PARAMS[] = {
    {"percentiles", &NUMBERS_TYPE, .least = 0, .most = 100,
     .help = "Those to find, exactly and as NumPy does."},
    {"bins", &INTEGER_TYPE, .least = 1, .most = 65536, .help = "Make a histogram with so many."},
    {"range", &ENDS_TYPE, .least = -1e38, .most = 1e38, .needs = "bins",
     .help = "[low, high] of the histogram. Default: the least and the greatest value."},
    {"reference", &SOURCE_TYPE, .help = "An array of the same shape to compare with."},
    {"data_range", &NUMBER_TYPE, .least = 1e-37, .most = 1e38, .needs = "reference",
     .help = "The span of possible values, for PSNR and SSIM. Default: the reference's."},
    {0},
};

typedef struct {
    Call *call;
    Input inputs[2];
    Moments moments;
    int64_t bins, *counts; // no bins once they are counted
    double *edges;
    int64_t search_count;
    RankSearch *searches; // two for each percentile
    double percentiles[MOST_PERCENTILES];
} Statistics;

static Monitor next_pass(Call *call) {
    return call_take_progress(call, 0.4);
}

static void report_moments(const Statistics *self) {
    const Moments *moments = &self->moments;
    const Shape shape = input_shape(self->inputs);
    cJSON *result = self->call->result;
    json_set(result, "shape", json_shape(&shape));
    json_set_text(result, "dtype", dtype_name(self->inputs[0].dtype));
    json_set_integer(result, "count", moments->count);
    json_set_integer(result, "non_finite", moments->not_finite);
    json_set_number(result, "min", moments->count ? moments->least : NAN);
    json_set_number(result, "max", moments->count ? moments->greatest : NAN);
    json_set_number(result, "sum", moments->sum);
    json_set_number(result, "mean", moments_mean(moments));
    json_set_number(result, "std", moments_deviation(moments));
    if (moments->not_finite > 0) {
        call_warn(self->call, "%" PRId64 " values are NaN or infinite, and were left out.",
                  moments->not_finite);
    }
}

static bool begin_histogram(Statistics *self, Error *error) {
    Call *call = self->call;
    double ends[] = {self->moments.least, self->moments.greatest};
    list_read(json_get(call->params, "range"), ends);
    const double margin = ends[0] == ends[1] ? fmax(0.5, 1e-6 * fabs(ends[0])) : 0;
    const int64_t bins = self->bins = param_integer(call->params, "bins", 0);
    if (!(self->counts = call_allocate(call, bins + 1, sizeof *self->counts, error)) ||
        !(self->edges = call_allocate(call, bins + 1, sizeof *self->edges, error))) {
        return false;
    }
    for (int64_t i = 0; i < bins; i++) {
        self->edges[i] =
            (double)i * ((ends[1] - ends[0] + 2 * margin) / (double)bins) + (ends[0] - margin);
    }
    self->edges[bins] = ends[1] + margin;
    return true;
}

static double place_of(const Statistics *self, int64_t percentile) {
    return self->percentiles[percentile] / 100 * (double)(self->moments.count - 1);
}

static bool begin_searches(Statistics *self, Error *error) {
    const cJSON *given = json_get(self->call->params, "percentiles");
    if (list_length(given) > MOST_PERCENTILES) {
        return FAIL_AT(error, ERROR_TOO_LARGE, "percentiles", "Ask for at most %d percentiles.",
                       MOST_PERCENTILES);
    }
    list_read(given, self->percentiles);
    self->search_count = self->moments.count > 0 ? 2 * list_length(given) : 0;
    self->searches = call_allocate(self->call, self->search_count, sizeof *self->searches, error);
    for (int64_t i = 0; self->searches && i < self->search_count; i++) {
        const double place = place_of(self, i / 2);
        rank_search_begin(&self->searches[i], (int64_t)(i % 2 ? ceil(place) : floor(place)),
                          self->inputs[0].dtype, &self->moments);
    }
    return self->searches != NULL;
}

static bool count_slab(void *state, const Tensor *values, const Tensor *others, Error *error) {
    (void)others;
    const Statistics *self = state;
    return histogram_add(self->counts, self->edges, self->bins, values, error) &&
           rank_searches_add(self->searches, self->search_count, values, error);
}

static void report_histogram(Statistics *self) {
    cJSON *histogram = cJSON_AddObjectToObject(self->call->result, "histogram");
    cJSON *counts = cJSON_AddArrayToObject(histogram, "counts");
    for (int64_t i = 0; i < self->bins; i++) {
        cJSON_AddItemToArray(counts, cJSON_CreateNumber((double)self->counts[i]));
    }
    json_set(histogram, "edges", cJSON_CreateDoubleArray(self->edges, (int)self->bins + 1));
    self->bins = 0;
}

static void report_percentiles(const Statistics *self, int count) {
    cJSON *values = cJSON_AddArrayToObject(self->call->result, "percentiles");
    for (int64_t i = 0; i < count; i++) {
        double value = NAN;
        if (self->search_count > 0) {
            const double below = rank_search_value(&self->searches[2 * i], self->inputs[0].dtype);
            const double above =
                rank_search_value(&self->searches[2 * i + 1], self->inputs[0].dtype);
            value = below + (above - below) * fmod(place_of(self, i), 1);
        }
        cJSON_AddItemToArray(values, cJSON_CreateNumber(value));
    }
}

static bool find_distribution(Statistics *self, Error *error) {
    if (!begin_histogram(self, error) || !begin_searches(self, error)) {
        return false;
    }
    for (bool goes_on = self->bins > 0 || self->search_count > 0; goes_on;
         goes_on = rank_searches_narrow(self->searches, self->search_count)) {
        if (!measure_inputs(self->call, self->inputs, 1, count_slab, self, next_pass(self->call),
                            error)) {
            return false;
        }
        if (self->bins > 0) {
            report_histogram(self);
        }
    }
    const cJSON *given = json_get(self->call->params, "percentiles");
    if (given) {
        report_percentiles(self, list_length(given));
    }
    return true;
}

typedef struct {
    Moments moments;
    int64_t depth;
    double range;
} Similarity;

static bool compare_slab(void *state, const ImageSlab *slab, Error *error) {
    Similarity *self = state;
    return similarity_add(&self->moments, &slab->inputs[0], &slab->inputs[1], self->depth,
                          self->range, &slab->monitor, error);
}

static int64_t comparing_bytes(void *state, const Device *device, const Shape *shape) {
    (void)state;
    return similarity_bytes(device, shape);
}

// A stack of too few slices for a window is compared slice by slice.
static bool measure_similarity(const Statistics *self, Similarity *similarity, Error *error) {
    const int axes = self->inputs[0].selection.ndim;
    Image images[2];
    if (axes < 2 || axes > 3 || similarity->range == 0) {
        return true;
    }
    if (!image_from(&self->inputs[0], axes, &images[0], error) ||
        !image_from(&self->inputs[1], axes, &images[1], error)) {
        return false;
    }
    similarity->depth = images[0].shape.dims[1] >= SIMILARITY_SIDE ? SIMILARITY_SIDE : 1;
    const ImageFilter filter = {similarity, compare_slab, .scratch_bytes = comparing_bytes,
                                .halo = {similarity->depth / 2, SIMILARITY_SIDE / 2},
                                .takes_any_type = true};
    return filter_to_sink(self->call, images, 2, &filter, NULL, next_pass(self->call), error);
}

static bool compare(const Statistics *self, Error *error) {
    Call *call = self->call;
    const Moments *moments = &self->moments;
    Moments of_reference;
    if (!measure_moments(call, &self->inputs[1], 1, &of_reference, next_pass(call), error)) {
        return false;
    }
    if (of_reference.not_finite > 0) {
        call_warn(call,
                  "%" PRId64 " values of the reference are NaN or infinite, and were left out.",
                  of_reference.not_finite);
    }
    Similarity similarity = {.range = param_number(call->params, "data_range",
                                                   of_reference.greatest - of_reference.least)};
    if (!measure_similarity(self, &similarity, error)) {
        return false;
    }
    const double rmse = moments->pairs ? sqrt(moments->misfit / (double)moments->pairs) : NAN;
    json_set_number(call->result, "dot", moments->products);
    json_set_number(call->result, "rmse", rmse);
    json_set_number(call->result, "data_range", similarity.range);
    json_set_number(call->result, "psnr", 20 * log10(similarity.range / rmse));
    json_set_number(call->result, "ssim", moments_mean(&similarity.moments));
    return true;
}

static bool run(Call *call, Error *error) {
    Statistics self = {.call = call};
    const int count = json_get(call->params, "reference") ? 2 : 1;
    for (int i = 0; i < count; i++) {
        Input *input = &self.inputs[i];
        if (!input_open(call, i ? "reference" : "input", input, error) ||
            !input_expect(input, 0, MAX_DIMS, "", error) ||
            !input_expect_alike(input, &self.inputs[0], error)) {
            return false;
        }
    }
    Input lined[] = {self.inputs[0], self.inputs[1]};
    const Shape shape = input_shape(self.inputs);
    for (int i = 0; shape.ndim == 0 && i < count; i++) {
        selection_insert_axis(&lined[i].selection, 0);
    }
    if (!measure_moments(call, lined, count, &self.moments, next_pass(call), error)) {
        return false;
    }
    report_moments(&self);
    self.inputs[0] = lined[0];
    self.inputs[1] = lined[1];
    return find_distribution(&self, error) && (count == 1 || compare(&self, error));
}

const Op STATS_OP = {
    .name = "stats",
    .summary = "Measure an array's finite values, and compare it with a reference.",
    .gives = "count, non_finite, min, max, sum, mean and std; percentiles; histogram, with counts "
             "and edges; dot, rmse, psnr and ssim. What is infinite or undefined is null.",
    .params = {{INPUT_PARAM, STATS_PARAMS}},
    .run = run,
};
