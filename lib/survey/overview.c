#include "lib/survey/overview.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"

#include <math.h>
#include <string.h>

void overview_mean(const Overview *overview, const bool *is_skipped, MeanView mean) {
    memset(mean, 0, sizeof(MeanView));
    int64_t count = 0;
    for (int64_t view = 0; view < overview->views; view++) {
        count += !is_skipped || !is_skipped[view];
    }
    const double share = 1 / (double)max64(count, 1);
    for (int64_t view = 0; view < overview->views; view++) {
        for (int64_t row = 0; row < overview->rows && !(is_skipped && is_skipped[view]); row++) {
            const float *line = overview_line(overview, view, row);
            for (int64_t x = 0; x < overview->width; x++) {
                mean[row][x] += share * line[x];
            }
        }
    }
}

void overview_drop(Overview *overview, const bool *is_skipped) {
    int64_t kept = 0;
    for (int64_t view = 0; view < overview->views; view++) {
        if (!is_skipped[view] && kept++ < view) {
            memcpy(overview_line(overview, kept - 1, 0), overview_line(overview, view, 0),
                   (size_t)(overview->rows * overview->width) * sizeof(float));
        }
    }
    overview->views = kept;
    overview->masses = NULL;
}

void overview_remove_stripes(Overview *overview, MeanView mean) {
    overview_mean(overview, NULL, mean);
    for (int64_t row = 0; row < overview->rows; row++) {
        float stripes[MOST_OVERVIEW_BINS];
        for (int64_t x = 0; x < overview->width; x++) {
            double near[5];
            for (int k = 0; k < 5; k++) {
                near[k] = mean[row][clamp64(x + k - 2, 0, overview->width - 1)];
            }
            stripes[x] = (float)(mean[row][x] - quantile_of(near, 5, 0.5));
        }
        for (int64_t x = 0; x < overview->width; x++) {
            mean[row][x] -= stripes[x];
        }
        for (int64_t view = 0; view < overview->views; view++) {
            float *line = overview_line(overview, view, row);
            for (int64_t x = 0; x < overview->width; x++) {
                line[x] -= stripes[x];
            }
        }
    }
}

void line_shift(float *line, int64_t width, double by, float *spare) {
    const int64_t whole = (int64_t)floor(by);
    const float fraction = (float)(by - floor(by));
    memcpy(spare, line, (size_t)width * sizeof *line);
    for (int64_t x = 0; x < width; x++) {
        line[x] = (1 - fraction) * spare[clamp64(x + whole, 0, width - 1)] +
                  fraction * spare[clamp64(x + whole + 1, 0, width - 1)];
    }
}

void overview_weigh(Overview *overview) {
    const int64_t count = overview->rows * overview->width;
    for (int64_t view = 0; view < overview->views; view++) {
        const float *values = overview_line(overview, view, 0);
        double sum = 0;
        for (int64_t i = 0; i < count; i++) {
            sum += values[i];
        }
        overview->masses[view] = sum / (double)count;
    }
}
