#include "lib/stitch/overlap.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/small_matrix.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define REACH 5 // bins to each side
#define SIDE (2 * REACH + 1)
#define MOST_COMPARED 10 // slices
#define SPAN 3           // of a change, in slices
#define FEWEST_VOXELS 30
#define LEAST_LIKENESS_FOR_GAIN 0.5
#define DAMPING 1e-3

// What all slices share, such as a container and rings, would match at any overlap. So each slice
// becomes the change over the slices from it on.
static void take_changes(const BinnedSlices *self) {
    const int64_t plane = self->rows * self->width;
    for (int64_t i = 0; i < (self->slices - SPAN) * plane; i++) {
        float *at = self->values + i;
        *at = at[SPAN * plane] + at[(SPAN - 1) * plane] - at[plane] - at[0];
    }
}

typedef struct {
    double mixed, first, second, count;
} Products;

static double correlation_of(Products sums) {
    return sums.count >= FEWEST_VOXELS && sums.first > 0 && sums.second > 0
               ? sums.mixed / sqrt(sums.first) / sqrt(sums.second)
               : 0;
}

static void add_products(const BinnedSlices *shape, const float *first, const float *second,
                         int64_t down, int64_t right, Products *sums) {
    const int64_t width = shape->width;
    for (int64_t y = max64(down, 0); y < shape->rows + min64(down, 0); y++) {
        for (int64_t x = max64(right, 0); x < width + min64(right, 0); x++) {
            const double a = first[y * width + x];
            const double b = second[(y - down) * width + x - right];
            if (isfinite(a * b)) {
                *sums = (Products){sums->mixed + a * b, sums->first + a * a, sums->second + b * b,
                                   sums->count + 1};
            }
        }
    }
}

typedef struct {
    const BinnedSlices *first, *second;
    int64_t fewest;
    Overlap *each;
} Search;

// A match of few slices may be chance, and counts a little less.
static Overlap try_overlap(const Search *search, int64_t shared) {
    const BinnedSlices *first = search->first;
    const int64_t plane = first->rows * first->width;
    const int64_t changes = shared - SPAN;
    const int64_t compared = min64(changes, MOST_COMPARED);
    Overlap best = {.shared = shared};
    for (int64_t shift = 0; shift < (int64_t)SIDE * SIDE; shift++) {
        const int64_t down = shift / SIDE - REACH;
        const int64_t right = shift % SIDE - REACH;
        Products sums = {0};
        for (int64_t i = 0;
             3 * llabs(down) < first->rows && 3 * llabs(right) < first->width && i < compared;
             i++) {
            const int64_t slice = (2 * i + 1) * changes / (2 * compared);
            add_products(first, first->values + (first->slices - shared + slice) * plane,
                         search->second->values + slice * plane, down, right, &sums);
        }
        const double likeness = correlation_of(sums) * (1 - 0.3 / (double)changes);
        best = likeness > best.likeness
                   ? (Overlap){shared, {(double)down, (double)right}, likeness, 0}
                   : best;
    }
    return best;
}

static bool try_overlaps(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    const Search *search = context;
    for (int64_t i = first; i < end; i++) {
        search->each[i] = try_overlap(search, search->fewest + i);
    }
    return true;
}

bool overlap_search(const BinnedSlices *first, const BinnedSlices *second, int64_t fewest,
                    int64_t most, Overlap *found, Error *error) {
    const int64_t count = most - fewest + 1;
    Overlap *each = allocate(count, sizeof *each, error);
    take_changes(first);
    take_changes(second);
    const bool ok = each && parallel_compute(count, 1, try_overlaps,
                                             &(Search){first, second, fewest, each}, error);
    int64_t best = 0;
    for (int64_t i = 0; ok && i < count; i++) {
        best = each[i].likeness > each[best].likeness ? i : best;
    }
    *found = ok ? each[best] : (Overlap){0};
    // A rival lies beyond a dip. If there is no dip, the ends of the range are the rivals.
    for (int64_t step = -1; ok && step <= 1; step += 2) {
        double lowest = found->likeness;
        for (int64_t i = best + step; i >= 0 && i < count; i += step) {
            lowest = fmin(lowest, each[i].likeness);
            const bool is_end = (i == 0 || i == count - 1) && llabs(i - best) > count / 3;
            found->rival = lowest < 0.8 * each[i].likeness || is_end
                               ? fmax(found->rival, each[i].likeness)
                               : found->rival;
        }
    }
    free(each);
    return ok;
}

// The mean of a box of three voxels to a side, and its slopes, with the weights 1, 2, 1.
typedef struct {
    double value, slopes[3];
} Local;

static Local local_at(const float *at, int64_t plane, int64_t width) {
    Local local = {0};
    for (int64_t k = -1; k <= 1; k++) {
        for (int64_t j = -1; j <= 1; j++) {
            const float *line = at + k * plane + j * width;
            const double along[] = {(k ? 1 : 2) / 4.0, (j ? 1 : 2) / 4.0};
            const double mean = ((double)line[-1] + 2.0 * line[0] + line[1]) / 4;
            local.value += along[0] * along[1] * mean;
            local.slopes[0] += (double)k / 2 * along[1] * mean;
            local.slopes[1] += along[0] * (double)j / 2 * mean;
            local.slopes[2] += along[0] * along[1] * ((double)line[1] - line[-1]) / 2;
        }
    }
    return local;
}

// The contrast is measured by products of voxels that share no noise.
static void match_grey(const BinnedSlices *first, const BinnedSlices *second, Agreement *result) {
    const int64_t lag = first->width > 8 ? 2 : first->width;
    const int64_t count = first->slices * first->rows * first->width - lag;
    const float *a = first->values;
    const float *b = second->values;
    double means[2] = {0};
    Products sums = {0};
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(a[i] + b[i])) {
            sums.count++;
            means[0] += (a[i] - means[0]) / sums.count;
            means[1] += (b[i] - means[1]) / sums.count;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(a[i] + b[i] + a[i + lag] + b[i + lag])) {
            sums.mixed += (a[i] - means[0]) * (b[i + lag] - means[1]);
            sums.first += (a[i] - means[0]) * (a[i + lag] - means[0]);
            sums.second += (b[i] - means[1]) * (b[i + lag] - means[1]);
        }
    }
    result->likeness = correlation_of(sums);
    result->gain = result->likeness > LEAST_LIKENESS_FOR_GAIN ? sqrt(sums.first / sums.second) : 1;
    result->level = means[0] - result->gain * means[1];
}

// One step of Lucas and Kanade's method. An axis along which nothing changes gets no step.
Agreement overlap_compare(const BinnedSlices *first, const BinnedSlices *second) {
    const int64_t width = first->width;
    const int64_t plane = first->rows * width;
    Agreement result = {0};
    double normal[9] = {0};
    match_grey(first, second, &result);
    for (int64_t i = plane; i < (first->slices - 1) * plane; i++) {
        if (i % width == 0 || i % width == width - 1 || i % plane < width ||
            i % plane >= plane - width || !isfinite(first->values[i] + second->values[i])) {
            continue;
        }
        const Local a = local_at(first->values + i, plane, width);
        const Local b = local_at(second->values + i, plane, width);
        const double difference = result.gain * b.value + result.level - a.value;
        for (int64_t j = 0; isfinite(difference) && j < 3; j++) {
            const double slope = (a.slopes[j] + result.gain * b.slopes[j]) / 2;
            result.step[j] += slope * difference;
            for (int64_t k = 0; k < 3; k++) {
                normal[3 * j + k] += slope * (a.slopes[k] + result.gain * b.slopes[k]) / 2;
            }
        }
    }
    const double damping = DAMPING * (normal[0] + normal[4] + normal[8]);
    for (int64_t j = 0; j < 3; j++) {
        normal[4 * j] += damping;
    }
    if (!small_solve(normal, result.step, 3)) {
        result.step[0] = result.step[1] = result.step[2] = 0;
    }
    return result;
}
