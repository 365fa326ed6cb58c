// From samples to the frequency grid and back, on a CPU. With 16 lanes a cell is two vectors. With
// one lane, a vector holds eight neighbouring cells.

#include "device/prefetch.cl"
#include "projector/gridding.cl"

DEFINE_WINDOW(float16)

#define BATCH 32 // The weights of so many samples are worked out together.
#define BORDER                                                                                     \
    8 // A tile has so many more cells at both ends of each column, to take the overspill.
#define COLUMN_FLOATS ((TILE_Y + 2 * BORDER) * FLOATS)

typedef float16 Unaligned __attribute__((aligned(4)));

typedef union {
    float16 all;
    struct {
        float x[8], y[8];
    };
} Weights;

INLINED Weights weights_of(float2 distance) {
    const float8 cells = (float8)(0, 1, 2, 3, 4, 5, 6, 7);
    const Weights weights = {window_at((float16)(distance.x + cells, distance.y + cells))};
    return weights;
}

// The factors that conjugate a sample or a cell, for its first or its second vector.
INLINED float16 conjugating(int vector) {
    const int16 places =
        16 * vector + (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return IS_IMAGINARY(places) != 0 ? (float16)-1 : (float16)1;
}

// Storing is what takes the time. So two neighbouring samples are added at once, to the 8 by 8
// cells that hold both their windows.
typedef struct {
    Weights weights[2];
    int2 first; // in the tile
    int k[2];
} Pair;

INLINED float16 sample_vector(global const float *samples, int k, int vector) {
#if LANES == 1
    const float16 value = vload2(abs(k), samples).xyxyxyxyxyxyxyxy;
#else
    const float16 value = ((global const float16 *)samples)[2 * abs(k) + vector];
#endif
    return k < 0 ? value * conjugating(vector) : value;
}

INLINED void add_pair(float *tile, const Pair *pair, global const float *samples) {
    const Weights *one = pair->weights, *other = pair->weights + 1;
    tile += (clamp(pair->first.y, -BORDER, TILE_Y) + BORDER) * FLOATS;
#pragma unroll 1
    for (int vector = 0; vector < (FLOATS + 15) / 16; vector++) {
        float16 a = sample_vector(samples, pair->k[0], vector);
        float16 b = sample_vector(samples, pair->k[1], vector);
#if LANES == 1
        a *= one->all.s8899aabbccddeeff;
        b *= other->all.s8899aabbccddeeff;
#endif
#pragma unroll 1
        for (int x = max(pair->first.x, 0); x < min(pair->first.x + 8, TILE_X); x++) {
            const float16 own_a = a * one->x[x - pair->first.x],
                          own_b = b * other->x[x - pair->first.x];
#if LANES == 1
            *(Unaligned *)(tile + x * COLUMN_FLOATS) += own_a + own_b;
#else
            float16 *cells = (float16 *)(tile + x * COLUMN_FLOATS) + vector;
#pragma unroll
            for (int y = 0; y < 8; y++) {
                cells[2 * y] = own_a * one->y[y] + (own_b * other->y[y] + cells[2 * y]);
            }
#endif
        }
    }
}

// Adds `run.y` samples of a view, from the sample `run.x` on.
INLINED void add_run(float *tile, int2 corner, GridView view, int2 run,
                     global const float *samples) {
    Pair pairs[BATCH];
    int count = 0;
    for (int k = run.x; k < run.x + run.y; count++) {
        const Footprint one = footprint_at(k * view.step),
                        other = footprint_at((k + 1) * view.step);
        const int2 apart = other.first - one.first;
        const bool has_two =
            k + 1 < run.x + run.y && abs(apart.x) <= 8 - WINDOW && abs(apart.y) <= 8 - WINDOW;
        const int2 first = has_two ? min(one.first, other.first) : one.first;
        Pair *pair = pairs + count;
        pair->weights[0] = weights_of(one.distance + convert_float2(first - one.first));
        pair->weights[1] = weights_of(has_two ? other.distance + convert_float2(first - other.first)
                                              : (float2)WINDOW);
        pair->first = first - corner;
        pair->k[0] = k;
        pair->k[1] = k + has_two;
        k += 1 + has_two;
        for (int line = 0; line < 2 * FLOATS; line += 16) {
            PREFETCH(samples + min(abs(pair->k[0]), abs(pair->k[1])) * FLOATS + line, 3);
        }
    }
    for (int i = 0; i < count; i++) {
        add_pair(tile, pairs + i, samples);
    }
}

// An item sums a tile of cells.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
spread(global float *restrict cells, global const float *restrict samples,
       global const float *restrict tables, Gridding given) {
    float16 sums[TILE_X * COLUMN_FLOATS / 16] = {0};
    float *tile = (float *)sums;
    const Gridding grid = given;
    const uint index = get_global_id(0), per_column = (grid.size.y + TILE_Y - 1) / TILE_Y;
    const int group = index / per_column % grid.groups;
    const int2 corner =
        (int2)(index / per_column / grid.groups * TILE_X, index % per_column * TILE_Y);
    const int2 size =
        min((int2)(TILE_X, TILE_Y), (int2)(stored_columns(&grid), grid.size.y) - corner);
    for (int repeat = 0; repeat < 4; repeat++) {
        const int2 repeated = repeat_of(&grid, corner, repeat);
        const Region region = region_of(repeated, size);
        const int2 views = views_through(&grid, region, tables);
        for (int v = 0; v < views.y; v++) {
            const GridView view = view_at(&grid, tables, views.x + v);
            const int2 run = samples_in(&grid, view, region);
            const long row = ((long)group * grid.view_count + view.index) * grid.sample_pitch;
            for (int i = 0; i < run.y; i += BATCH) {
                add_run(tile, repeated, view, (int2)(run.x + i, min(run.y - i, BATCH)),
                        samples + row * FLOATS);
            }
        }
    }
    for (int x = 0; x < size.x; x++) {
        const long cell =
            ((long)group * stored_columns(&grid) + corner.x + x) * grid.pitch + corner.y;
        for (int i = 0; i < size.y * FLOATS / 16; i++) {
            STREAM(sums[(x * COLUMN_FLOATS + BORDER * FLOATS) / 16 + i],
                   (global float16 *)(cells + cell * FLOATS) + i);
        }
    }
}

// For a sample whose window leaves the stored half of the grid.
inline void interpolate_at_edge(global float *sample, global const float *cells,
                                const Gridding *grid, int2 first, const Weights *weights,
                                bool is_conjugate) {
    float sums[FLOATS] = {0};
    for (int x = 0; x < WINDOW; x++) {
        for (int y = 0; y < WINDOW; y++) {
            bool is_mirrored;
            const long cell = stored_cell(grid, first.x + x, first.y + y, &is_mirrored);
            const float weight = weights->x[x] * weights->y[y];
            const float signed_weight = is_mirrored != is_conjugate ? -weight : weight;
#pragma unroll
            for (int i = 0; i < FLOATS; i++) {
                sums[i] += cells[cell * FLOATS + i] * (IS_IMAGINARY(i) ? signed_weight : weight);
            }
        }
    }
    for (int i = 0; i < FLOATS; i++) {
        sample[i] = sums[i];
    }
}

// `cells` is the first cell of the window.
INLINED void interpolate_inside(global float *sample, global const float *cells, int pitch,
                                const Weights *weights, bool is_conjugate) {
#if LANES == 1
    float16 sum = 0;
#pragma unroll
    for (int x = 0; x < WINDOW; x++) {
        sum += *(global const Unaligned *)(cells + x * pitch * FLOATS) * weights->x[x];
    }
    // The cells past the window may be padding, which holds anything.
    const float16 y_weights = weights->all.s8899aabbccddeeff;
    sum = y_weights > 0 ? sum * y_weights : 0;
    const float8 eight = sum.lo + sum.hi;
    const float4 four = eight.lo + eight.hi;
    vstore2((four.lo + four.hi) * (float2)(1, is_conjugate ? -1 : 1), 0, sample);
#else
    float16 low = 0, high = 0;
#pragma unroll
    for (int x = 0; x < WINDOW; x++) {
        global const float16 *column = (global const float16 *)(cells + x * pitch * FLOATS);
        float16 own_low = 0, own_high = 0;
#pragma unroll
        for (int y = 0; y < WINDOW; y++) {
            own_low += column[2 * y] * weights->y[y];
            own_high += column[2 * y + 1] * weights->y[y];
        }
        low += own_low * weights->x[x];
        high += own_high * weights->x[x];
    }
    ((global float16 *)sample)[0] = low * (is_conjugate ? conjugating(0) : 1);
    ((global float16 *)sample)[1] = high * (is_conjugate ? conjugating(1) : 1);
#endif
}

// An item takes RUN samples of each of VIEWS neighbouring views.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
interpolate(global float *restrict samples, global const float *restrict cells,
            global const float *restrict tables, Gridding given) {
    const Gridding grid = given;
    const uint patch = get_global_id(0), runs = (grid.sample_count + RUN - 1) / RUN;
    const uint bundles = (grid.view_count + VIEWS - 1) / VIEWS;
    const int first = patch % runs * RUN, count = min(grid.sample_count - first, RUN);
    const int first_view = patch / runs % bundles * VIEWS, group = patch / runs / bundles;
    cells += (long)group * stored_columns(&grid) * grid.pitch * FLOATS;
    for (int v = first_view; v < min(first_view + VIEWS, grid.view_count); v++) {
        const GridView view = view_at(&grid, tables, v);
        global float *row =
            samples +
            (((long)group * grid.view_count + view.index) * grid.sample_pitch + first) * FLOATS;
        Weights weights[RUN];
        Footprint footprints[RUN];
        bool are_conjugate[RUN];
        for (int i = 0; i < count; i++) {
            long2 position = (first + i) * view.step;
            are_conjugate[i] = fold_position(&grid, &position);
            footprints[i] = footprint_at(position);
            weights[i] = weights_of(footprints[i].distance);
        }
        for (int i = 0; i < count; i++) {
            const int2 corner = footprints[i].first;
            if (is_all_stored(&grid, footprints[i])) {
                interpolate_inside(row + i * FLOATS,
                                   cells + ((long)corner.x * grid.pitch + corner.y) * FLOATS,
                                   grid.pitch, weights + i, are_conjugate[i]);
            } else {
                interpolate_at_edge(row + i * FLOATS, cells, &grid, corner, weights + i,
                                    are_conjugate[i]);
            }
        }
    }
}
