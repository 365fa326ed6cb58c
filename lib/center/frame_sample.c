#include "lib/center/frame_sample.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define DETAIL_SMOOTHINGS 16
#define FADED_SHARE 0.1 // of each side

bool sample_halve(const FrameSample *sample, bool rows, bool columns, FrameSample *half,
                  Error *error) {
    const int64_t high = 1 + rows;
    const int64_t wide = 1 + columns;
    *half = *sample;
    half->rows /= high;
    half->width /= wide;
    half->orbit.spread *= (double)wide;
    half->orbit.rise /= (double)wide;
    half->orbit.center = (sample->orbit.center + 0.5) / (double)wide - 0.5;
    half->orbit.center_row = (sample->orbit.center_row + 0.5) / (double)high - 0.5;
    half->orbit.row_pitch *= (double)high / (double)wide;
    half->values = allocate(half->views * half->rows * half->width, sizeof *half->values, error);
    for (int64_t line = 0; half->values && line < half->views * half->rows; line++) {
        const float *first =
            sample_frame(sample, line / half->rows) + line % half->rows * high * sample->width;
        const float *second = first + (high - 1) * sample->width;
        for (int64_t x = 0; x < half->width; x++) {
            const int64_t left = wide * x;
            const int64_t right = left + wide - 1;
            half->values[line * half->width + x] =
                (first[left] + first[right] + second[left] + second[right]) / 4;
        }
    }
    return half->values != NULL;
}

static void smooth_frame(float *frame, float *spare, int64_t rows, int64_t width) {
    for (int64_t y = 0; y < rows; y++) {
        const float *line = frame + y * width;
        const float *before = line - (y > 0 ? width : 0);
        const float *after = line + (y < rows - 1 ? width : 0);
        for (int64_t x = 0; x < width; x++) {
            spare[y * width + x] = before[x] + 2 * line[x] + after[x];
        }
    }
    for (int64_t y = 0; y < rows; y++) {
        const float *line = spare + y * width;
        for (int64_t x = 0; x < width; x++) {
            frame[y * width + x] =
                (line[x - (x > 0)] + 2 * line[x] + line[x + (x < width - 1)]) / 16;
        }
    }
}

static float fade(int64_t index, int64_t count) {
    const double t =
        fmin(((double)min64(index, count - 1 - index) + 0.5) / (FADED_SHARE * (double)count), 1);
    return (float)(t * t * (3 - 2 * t));
}

typedef struct {
    const FrameSample *sample;
    int times;
    bool subtracts;
} Smoothing;

static bool smooth_views(void *context, int64_t first, int64_t end, Error *error) {
    const Smoothing *work = context;
    const FrameSample *sample = work->sample;
    const int64_t pixels = sample->rows * sample->width;
    float *spare = allocate(2 * pixels, sizeof *spare, error);
    for (int64_t view = first; spare && view < end; view++) {
        float *frame = sample_frame(sample, view);
        float *smooth =
            work->subtracts ? memcpy(spare + pixels, frame, (size_t)pixels * sizeof *frame) : frame;
        for (int i = 0; i < work->times; i++) {
            smooth_frame(smooth, spare, sample->rows, sample->width);
        }
        for (int64_t i = 0; work->subtracts && i < pixels; i++) {
            frame[i] = (frame[i] - smooth[i]) * fade(i / sample->width, sample->rows) *
                       fade(i % sample->width, sample->width);
        }
    }
    free(spare);
    return spare != NULL;
}

bool sample_smooth(const FrameSample *sample, int times, Error *error) {
    return parallel_compute(sample->views, MISMATCH_GROUPS, smooth_views,
                            &(Smoothing){sample, times, false}, error);
}

bool sample_keep_detail(const FrameSample *sample, Error *error) {
    return parallel_compute(sample->views, MISMATCH_GROUPS, smooth_views,
                            &(Smoothing){sample, DETAIL_SMOOTHINGS, true}, error);
}
