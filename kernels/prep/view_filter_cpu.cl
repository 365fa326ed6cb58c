// The whole view filter in one kernel for CPUs. With 16 lanes an item takes one pair of views, half
// of the lanes at a time; with one, eight pairs.

#include "prep/view_source.cl"

#include "prep/line_filter_cpu.cl"

#ifdef Input
#define TRANSPOSE_EIGHT
#include "linop/transpose.cl"

#define RUN 64 // So many vectors of one line are read before the next line.

// Reads into every other vector from `to`, up to a multiple of eight.
inline void read_sources(float8 *to, const Frames *given, const Source *sources) {
    const Frames frames = *given;
    const int blocks = (frames.width + 7) / 8;
    for (int first = 0; first < blocks; first += RUN) {
        const int count = min(blocks - first, RUN);
        float8 run[RUN][8];
#pragma unroll 1
        for (int k = 0; k < 8; k++) {
            const Source source = sources[k];
            for (int i = 0; i < count; i++) {
                run[i][k] = eight_samples(&frames, &source.line, 8 * (first + i)) * source.weight;
            }
        }
        for (int i = 0; i < count; i++) {
            transpose(run[i]);
#pragma unroll
            for (int k = 0; k < 8; k++) {
                to[2 * (8 * (first + i) + k)] = run[i][k];
            }
        }
    }
}
#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
filter_views(global float *restrict sinogram, global const float *restrict weights,
             global const float *restrict response, global const float *restrict dampings,
             global const float2 *restrict roots, long pair_count, int view_count, int width,
             int extend_edges MORE_PARAMETERS) {
    Complex line[LENGTH + 8];
    const long first = get_global_id(0) * (LANES == 16 ? 1 : 8);
    ViewPair pairs[8];
    for (int k = 0; k < 8; k++) {
        pairs[k] =
            view_pair(LANES == 16 ? first : min(first + k, pair_count - 1), view_count, weights);
    }
#pragma unroll 1
    for (int part = 0; part < (LANES + 7) / 8; part++) {
#if LANES == 16
        global float8 *re = (global float8 *)sinogram + 2 * pairs->rows.x * width + part;
        global float8 *im = (global float8 *)sinogram + 2 * pairs->rows.y * width + part;
#else
        float *values = (float *)line;
#endif

#ifdef Input
        const Frames frames = GIVEN_FRAMES;
#pragma unroll 1
        for (int side = 0; side < 2; side++) {
            Source sources[8];
#pragma unroll 1
            for (int k = 0; k < 8; k++) {
                sources[k] = source_of(&frames, pairs[k], side, (8 * part + k) % LANES,
                                       LANES == 16 || first + k < pair_count);
            }
            read_sources((float8 *)line + side, &frames, sources);
        }
#elif LANES == 16
        for (int x = 0; x < width; x++) {
            line[x].re = re[2 * x] * pairs->weights.x;
            line[x].im = im[2 * x] * pairs->weights.y;
        }
#else
        for (int k = 0; k < 8; k++) {
            for (int x = 0; x < width; x++) {
                values[16 * x + k] = sinogram[pairs[k].rows.x * width + x] * pairs[k].weights.x;
                values[16 * x + 8 + k] = sinogram[pairs[k].rows.y * width + x] * pairs[k].weights.y;
            }
        }
#endif

        float lane_dampings[8];
        for (int k = 0; k < 8; k++) {
            lane_dampings[k] = DAMPING_OF(pairs[k].group * LANES + (8 * part + k) % LANES);
        }
        filter_line(line, width, extend_edges, response, vload8(0, lane_dampings), roots);
#if LANES == 16
        for (int x = 0; x < width; x++) {
            im[2 * x] = line[x].im;
            re[2 * x] = line[x].re;
        }
#else
        for (int k = 0; k < 8 && first + k < pair_count; k++) {
            for (int x = 0; x < width; x++) {
                sinogram[pairs[k].rows.y * width + x] = values[16 * x + 8 + k];
                sinogram[pairs[k].rows.x * width + x] = values[16 * x + k];
            }
        }
#endif
    }
}
