#include "lib/image/similarity.h"
#include "lib/measure/histogram.h"
#include "lib/pipeline/measuring.h"
#include "server/ops/images/image.h"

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
    Moments moments;
    int64_t depth;
    double range;
} Similarity;

typedef struct {
    Call *call;
    Shape shape;
    Source inputs[2]; // They have an axis or more.
    Moments moments, of_reference;
    Similarity similarity;
    int64_t bins, *counts; // `bins` becomes 0 once the histogram is counted.
    double *edges;
    int64_t search_count;
    RankSearch *searches; // two for each percentile
    double percentiles[MOST_PERCENTILES];
} Statistics;

static void report_moments(const Statistics *self) {
    const Moments *moments = &self->moments;
    cJSON *result = self->call->result;
    json_set(result, "shape", json_shape(&self->shape));
    json_set_text(result, "dtype", dtype_name(self->inputs[0].dtype));
    json_set_integer(result, "count", moments->count);
    json_set_integer(result, "non_finite", moments->not_finite);
    json_set_number(result, "min", moments->count ? moments->least : NAN);
    json_set_number(result, "max", moments->count ? moments->greatest : NAN);
    json_set_number(result, "sum", moments->sum);
    json_set_number(result, "mean", moments_mean(moments));
    json_set_number(result, "std", moments_deviation(moments));
    if (moments->not_finite > 0) {
        CALL_WARN(self->call, "%" PRId64 " values are NaN or infinite, and were left out.",
                  moments->not_finite);
    }
}

static bool begin_histogram(Statistics *self, Error *error) {
    Call *call = self->call;
    double ends[] = {self->moments.least, self->moments.greatest};
    list_read(json_get(call->params, "range"), ends);
    const double margin = ends[0] == ends[1] ? fmax(0.5, 1e-6 * fabs(ends[0])) : 0;
    const int64_t bins = self->bins = param_integer(call->params, "bins", 0);
    if (!(self->counts = plan_allocate(&call->plan, bins + 1, sizeof *self->counts, error)) ||
        !(self->edges = plan_allocate(&call->plan, bins + 1, sizeof *self->edges, error))) {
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
    self->searches =
        plan_allocate(&self->call->plan, self->search_count, sizeof *self->searches, error);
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

// The pass repeats until it has narrowed each percentile down to one value.
static bool conclude_counting(void *state, Pass *pass, Error *error) {
    (void)error;
    Statistics *self = state;
    if (self->bins > 0) {
        report_histogram(self);
    }
    pass->repeats = rank_searches_narrow(self->searches, self->search_count);
    return true;
}

static bool conclude_moments(void *state, Pass *pass, Error *error) {
    Statistics *self = state;
    report_moments(self);
    const bool ok = begin_histogram(self, error) && begin_searches(self, error);
    pass->next->is_skipped = self->bins == 0 && self->search_count == 0;
    return ok;
}

static bool compare_slab(void *state, const ImageSlab *slab, Error *error) {
    Similarity *self = state;
    return similarity_add(&self->moments, &slab->inputs[0], &slab->inputs[1], self->depth,
                          self->range, &slab->monitor, error);
}

static int64_t comparing_bytes(void *state, const Device *device, const Shape *shape) {
    (void)state;
    return similarity_bytes(device, shape);
}

static bool conclude_reference(void *state, Pass *pass, Error *error) {
    (void)error;
    Statistics *self = state;
    const Moments *moments = &self->of_reference;
    if (moments->not_finite > 0) {
        CALL_WARN(self->call,
                  "%" PRId64 " values of the reference are NaN or infinite, and were left out.",
                  moments->not_finite);
    }
    self->similarity.range =
        param_number(self->call->params, "data_range", moments->greatest - moments->least);
    if (pass->next) { // That pass measures the similarity.
        pass->next->is_skipped = self->similarity.range == 0;
    }
    return true;
}

// A stack of too few slices for a window is compared slice by slice.
static bool plan_similarity(Statistics *self, Error *error) {
    const int axes = self->shape.ndim;
    ImageSource images[2];
    if (axes < 2 || axes > 3) {
        return true;
    }
    if (!image_from(&self->inputs[0], axes, &images[0], error) ||
        !image_from(&self->inputs[1], axes, &images[1], error)) {
        return false;
    }
    Similarity *similarity = &self->similarity;
    similarity->depth = images[0].shape.dims[1] >= SIMILARITY_SIDE ? SIMILARITY_SIDE : 1;
    const ImageFilter filter = {similarity, compare_slab, .scratch_bytes = comparing_bytes,
                                .halo = {similarity->depth / 2, SIMILARITY_SIDE / 2},
                                .takes_any_type = true};
    return plan_add_filter(&self->call->plan, images, 2, &filter, error);
}

static bool plan_stats(Call *call, Error *error) {
    Plan *plan = &call->plan;
    Statistics *self = call_new_state(call, sizeof *self, error);
    const int count = json_get(call->params, "reference") ? 2 : 1;
    if (!self) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        Source *input = &self->inputs[i];
        if (!input_open(call, i ? "reference" : "input", input, error) ||
            !source_expect(input, 0, MAX_DIMS, "", error) ||
            !source_expect_alike(input, &self->inputs[0], error)) {
            return false;
        }
    }
    self->call = call;
    self->shape = source_shape(self->inputs);
    for (int i = 0; self->shape.ndim == 0 && i < count; i++) {
        selection_insert_axis(&self->inputs[i].selection, 0);
    }
    Pass *counting = plan_add_moments(plan, self->inputs, count, &self->moments, error) &&
                             plan_add_step(plan, conclude_moments, self, error)
                         ? plan_add_measuring(plan, self->inputs, 1, count_slab, self, error)
                         : NULL;
    if (!counting) {
        return false;
    }
    counting->conclude = conclude_counting;
    counting->is_skipped =
        !json_get(call->params, "bins") && !json_get(call->params, "percentiles");
    return count == 1 ||
           (plan_add_moments(plan, &self->inputs[1], 1, &self->of_reference, error) &&
            plan_add_step(plan, conclude_reference, self, error) && plan_similarity(self, error));
}

static void report(Call *call) {
    const Statistics *self = call->state;
    const Moments *moments = &self->moments;
    if (json_get(call->params, "percentiles")) {
        report_percentiles(self, list_length(json_get(call->params, "percentiles")));
    }
    if (self->inputs[1].field) {
        const double rmse = moments->pairs ? sqrt(moments->misfit / (double)moments->pairs) : NAN;
        json_set_number(call->result, "dot", moments->products);
        json_set_number(call->result, "rmse", rmse);
        json_set_number(call->result, "data_range", self->similarity.range);
        json_set_number(call->result, "psnr", 20 * log10(self->similarity.range / rmse));
        json_set_number(call->result, "ssim", moments_mean(&self->similarity.moments));
    }
}

const Op STATS_OP = {
    .name = "stats",
    .summary = "Measure an array's finite values, and compare it with a reference.",
    .gives = "count, non_finite, min, max, sum, mean and std; percentiles; histogram, with counts "
             "and edges; dot, rmse, psnr and ssim. What is infinite or undefined is null.",
    .params = {{INPUT_PARAM, STATS_PARAMS}},
    .plan = plan_stats,
    .report = report,
};
