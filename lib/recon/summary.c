// Statistics on the host, of the data and the estimates that calibrate a solver.

#include "lib/recon/iterative_parts.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define MOST_PIECES 64
#define SAMPLES 4099

bool read_summary_floats(const Buffer *buffer, int64_t first, int64_t count, float *values,
                         Error *error) {
    return buffer_read_at(buffer, first * (int64_t)sizeof *values, values,
                          count * (int64_t)sizeof *values, error);
}

static int64_t add_piece(Summary *summary, const float *values, int64_t count) {
    int64_t positive = 0;
    for (int64_t i = 0; i < count; i++) {
        summary->largest =
            fabsf(values[i]) > summary->largest ? fabsf(values[i]) : summary->largest;
        summary->squares += (double)values[i] * values[i];
        summary->mean_of_positive += values[i] > 0 ? values[i] : 0;
        positive += values[i] > 0;
    }
    return positive;
}

bool summarize(const Buffer *buffer, Range floats, Summary *summary, Error *error) {
    const int64_t count = min64(floats.count, MOST_PIECES * PIECE_FLOATS);
    const int64_t taken = min64(count, SAMPLES);
    float *values = allocate(min64(count, PIECE_FLOATS), sizeof *values, error);
    double samples[SAMPLES] = {0};
    int64_t positive = 0;
    bool ok = values != NULL;
    *summary = (Summary){0};
    for (int64_t done = 0, sample = 0; ok && done < count; done += PIECE_FLOATS) {
        const int64_t length = min64(count - done, PIECE_FLOATS);
        const int64_t skipped = (floats.count - count) / (MOST_PIECES - 1) * (done / PIECE_FLOATS);
        ok = read_summary_floats(buffer, floats.start + done + skipped, length, values, error);
        positive += ok ? add_piece(summary, values, length) : 0;
        for (; ok && sample < taken && sample * count / taken < done + length; sample++) {
            samples[sample] = fabsf(values[sample * count / taken - done]);
        }
    }
    free(values);
    summary->squares *= (double)floats.count / (double)count;
    summary->mean_of_positive /= (double)max64(positive, 1);
    summary->bright = quantile_of(samples, taken, 0.995);
    return ok;
}
