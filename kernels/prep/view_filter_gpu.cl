// The whole view filter in one kernel for GPUs: pad, transform, multiply, transform back, crop. A
// library's transform would take five passes over memory.

#include "prep/line_filter_gpu.cl"
#include "prep/view_source.cl"

#if PART == 4
typedef float4 Part;
#define FIRST(part) (part).x
#define PUSH(part, value) (float4)((part).yzw, value)
#else
typedef float Part;
#define FIRST(part) (part)
#define PUSH(part, value) (value)
#endif

// An item's samples of a view: eight of the first half of the line, and then the two edges.
#define SAMPLES 10

inline int column_of(int sample, int width) {
    return sample < 8 ? get_local_id(0) + sample * ITEMS : sample == 8 ? width : -1;
}

inline int clamped_column(int sample, int width) {
    return sample < 8 ? min(column_of(sample, width), width - 1) : sample == 8 ? width - 1 : 0;
}

#ifdef Input
// No branch stands between the loads, so that they overlap.
INLINED int judge_counts(float *values, const Frames *frames, const Line *line) {
    int faults = 0;
#pragma unroll
    for (int i = 0; i < SAMPLES; i++) {
        faults |= judge_count(line, clamped_column(i, frames->width), values[i],
                              frames->is_positive, values + i);
    }
    return faults;
}

INLINED void correct_counts(float *values, const Frames *frames, ViewPair pair, int side,
                            int lane) {
    const Line bare = {.air = 1};
    if (frames->fields || frames->air || frames->gains || judge_counts(values, frames, &bare)) {
        const Line line = source_of(frames, pair, side, lane, true).line;
        const int faults = judge_counts(values, frames, &line);
#pragma unroll 1
        for (int i = 0; faults && i < SAMPLES; i++) {
#pragma unroll
            for (int k = 1; k < SAMPLES; k++) {
                values[k - 1] = values[k];
            }
            values[SAMPLES - 1] = sound_sample(frames, &line, column_of(i, frames->width));
        }
    }
    if (frames->minus_log) {
#pragma unroll
        for (int i = 0; i < SAMPLES; i++) {
            values[i] = FINISHED(frames, values[i]);
        }
    }
}
#endif

// A work-group takes a pair of views of PART lanes, one lane after another.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
filter_views(global Part *sinogram, global const float *restrict weights,
             global const float4 *restrict response, global const float *restrict dampings,
             global const float2 *restrict roots, long pair_count, int view_count, int width,
             int extend_edges MORE_PARAMETERS) {
    local Traded line[LENGTH + LENGTH / 16];
    const uint index = get_global_id(0) / ITEMS;
    const int item = get_local_id(0), parts = LANES / PART, part = index % parts;
    const ViewPair pair = view_pair(index / parts, view_count, weights);
    global Part *re = sinogram + pair.rows.x * width * parts + part;
    global Part *im = sinogram + pair.rows.y * width * parts + part;
    Part held[2][SAMPLES] = {0};
#ifdef Input
    const Frames frames = GIVEN_FRAMES;
#pragma unroll
    for (int k = 0; k < 2 * PART; k++) {
        const Line counted = source_of(&frames, pair, k % 2, part * PART + k / 2, false).line;
#pragma unroll
        for (int i = 0; i < SAMPLES; i++) {
            held[k % 2][i] = PUSH(held[k % 2][i],
                                  (float)counted.counts[clamped_column(i, width) * counted.step]);
        }
    }
#else
#pragma unroll
    for (int i = 0; i < SAMPLES; i++) {
        held[0][i] = re[clamped_column(i, width) * parts];
        held[1][i] = im[clamped_column(i, width) * parts];
    }
    barrier(CLK_GLOBAL_MEM_FENCE); // the edges are read before their owners write them
#endif
#pragma unroll 1
    for (int lane = 0; lane < PART; lane++) {
        float values[2][SAMPLES];
#pragma unroll
        for (int side = 0; side < 2; side++) {
            float weight = side ? pair.weights.y : pair.weights.x;
#pragma unroll
            for (int i = 0; i < SAMPLES; i++) {
                values[side][i] = FIRST(held[side][i]);
            }
#ifdef Input
            correct_counts(values[side], &frames, pair, side, part * PART + lane);
            weight = source_of(&frames, pair, side, part * PART + lane, false).weight;
#endif
#pragma unroll
            for (int i = 0; i < SAMPLES; i++) {
                values[side][i] *= extend_edges || (uint)column_of(i, width) < width ? weight : 0;
            }
        }
        float2 points[16];
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const bool is_left = item + i * ITEMS >= LENGTH - (LENGTH - width) / 2;
            points[i] = i >= 8 && is_left ? (float2)(values[0][9], values[1][9])
                                          : (float2)(values[0][min(i, 8)], values[1][min(i, 8)]);
        }
        filter_points(points, line, response, DAMPING_OF(pair.group * LANES + part * PART + lane),
                      roots);
#pragma unroll
        for (int i = 0; i < SAMPLES; i++) {
            held[0][i] = PUSH(held[0][i], points[i].x);
            held[1][i] = PUSH(held[1][i], points[i].y);
        }
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const int x = item + i * ITEMS;
        if (x < width) {
            im[x * parts] = held[1][i];
            re[x * parts] = held[0][i];
        }
    }
}
