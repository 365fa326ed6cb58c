// Backprojection for CPUs with vectors of 16 floats. The 8 x 8 pixels of a block see at most 12
// bins of a view, so one load serves them all and a permute gives each pixel its bin.
// backproject_cpu.cl is bound by its two loads for each pixel.

#include "device/inlined.cl"
#include "device/prefetch.cl"
#include "linop/transpose.cl"
#include "projector/direct_common.cl"

#define TILE 32
#define MARGIN 32 // least zeros at each end of a line of bins; mirrors lib/projector/direct.c
#define STAGED 16 // views, one in each lane of a vector
#define TOGETHER (LANES == 16 ? 4 : 1) // slices whose sums fit the registers
#define SIXTEEN (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// From the interleaved layout to [group][view][lane][pitch].
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
spread_lanes(global float *restrict lines, global const float *restrict sinogram, int width,
             int pitch) {
    const int line = get_global_id(0);
    lines += (long)line * LANES * pitch;
    sinogram += (long)line * width * LANES;
    for (int first = -MARGIN; first < pitch - MARGIN; first += 16) {
        float16 values[16];
#pragma unroll
        for (int k = 0; k < 16; k++) {
#if LANES == 16
            values[k] =
                (uint)(first + k) < width ? ((global const float16 *)sinogram)[first + k] : 0;
#else
            values[0][k] = (uint)(first + k) < width ? sinogram[first + k] : 0;
#endif
        }
        if (LANES == 16) {
            transpose(values);
        }
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            *(global float16 *)(lines + lane * pitch + MARGIN + first) = values[lane];
        }
    }
}

#ifdef __AVX512F__
#define PICK(values, indices) __builtin_ia32_permvarsf512(values, indices)
#else
#define PICK(values, indices) shuffle(values, as_uint16(indices))
#endif

// Vector k of a block holds the rows ROW_OF(k) and ROW_OF(k) + 2.
#define ROW_OF(k) ((k) / 2 * 4 + (k) % 2)

// How a block sees a view.
typedef struct {
    float16 below[4], above[4];
    int16 bins[4];
} Sight;

// A block's sums for one slice.
typedef struct {
    float16 own[4];
} Held;

typedef union {
    int16 all;
    int each[STAGED];
} Offsets;

// What a block reads for each view, and what it prefetches meanwhile. The lines are too many and
// too short for the processor's own prefetcher.
typedef struct {
    Offsets line, next, later;
} Reads;

typedef union {
    float16 all;
    float each[STAGED];
} ByView;

// The staged views. Positions count from column `bases`, where the tile's middle falls, so that
// they are small and float32 rounds them little.
typedef struct {
    ByView middles, across, down, sharpness;
    int16 bases;
} Views;

INLINED void weigh(Sight *sight, float16 top, float down, float sharpness) {
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const float16 position = top + (float16)ROW_OF(k) * down;
        sight->bins[k] = __builtin_convertvector(position, int16);
        const float16 fraction = position - __builtin_convertvector(sight->bins[k], float16);
        const float16 below = sharpness - fraction * (sharpness * sharpness);
        const float16 above =
            fraction * (sharpness * sharpness) + (sharpness - sharpness * sharpness);
        sight->below[k] = below > 0 ? below : 0;
        sight->above[k] = above > 0 ? above : 0;
    }
}

INLINED void add_view(Held *held, const Sight *sight, float16 line, float16 other) {
#pragma unroll
    for (int k = 0; k < 4; k++) {
        held->own[k] += sight->below[k] * PICK(line, sight->bins[k]);
        held->own[k] += sight->above[k] * PICK(other, sight->bins[k]);
    }
}

// `start` is the block's corner, from its first bin.
INLINED void look(Sight *sight, const Views *views, int view, float start) {
    const float16 x = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
    const float16 y = (float16)((float8)0, (float8)2);
    const float down = views->down.each[view];
    weigh(sight, x * views->across.each[view] + (y * down + start), down,
          views->sharpness.each[view]);
}

// A single slice has no others to share `sights` with, so it computes each one when needed.
INLINED void add_views(float16 *sums, global const float *lines, const Reads *reads,
                       const Sight *sights, const Views *views, const ByView *starts, int count,
                       long pitch) {
    Held held[TOGETHER] = {0};
#pragma unroll
    for (int i = 0; i < 4 * TOGETHER; i++) {
        held[i / 4].own[i % 4] = sums[i];
    }
#pragma unroll 1
    for (int view = 0; view < count; view++) {
        Sight own;
        if (LANES == 1) {
            look(&own, views, view, starts->each[view]);
        } else {
            PREFETCH(lines + reads->later.each[view], 2);
        }
#pragma unroll
        for (int lane = 0; lane < TOGETHER; lane++) {
            global const float *line = lines + lane * pitch;
            if (LANES > 1) {
                PREFETCH(line + reads->next.each[view], 3);
                PREFETCH(line + reads->next.each[view] + 16, 3);
            }
            add_view(held + lane, LANES == 1 ? &own : sights + view,
                     *(global const Unaligned *)(line + reads->line.each[view]),
                     *(global const Unaligned *)(line + reads->line.each[view] + 1));
        }
    }
#pragma unroll
    for (int i = 0; i < 4 * TOGETHER; i++) {
        sums[i] = held[i / 4].own[i % 4];
    }
}

// After the last view comes the first view of the next slices. Each block prefetches one view of
// the next stage: four pieces of each line, starting at `later`.
INLINED Reads plan_reads(int16 offsets, int later, int pitch) {
    return (Reads){{offsets},
                   {offsets.s123456789abcdef0 + (SIXTEEN + 1) / STAGED * TOGETHER * pitch},
                   {later + SIXTEEN / 4 * pitch + SIXTEEN % 4 * 16}};
}

inline Views stage_views(global const BackView *views, int count, long center, int2 corner,
                         int2 size) {
    Views staged = {0};
    for (int k = 0; k < count; k++) {
        const BackView view = views[k];
        const long at =
            center + view.direction * ((2 * corner.x + TILE - (size.x - 1)) * view.half_step_x +
                                       (2 * corner.y + TILE - (size.y - 1)) * view.half_step_y);
        staged.bases[k] = fixed_floor(at);
        staged.middles.each[k] = fixed_fraction(at);
        staged.across.each[k] = view.direction * view.step_x;
        staged.down.each[k] = view.direction * view.step_y;
        staged.sharpness.each[k] = view.sharpness;
    }
    return staged;
}

// The lowest bin that a square of pixels from `at` sees in each view, and the position of the
// square's corner relative to that bin.
INLINED int16 locate(const Views *views, int2 at, int side, ByView *starts, int width, int pitch) {
    const float16 across = views->across.all, down = views->down.all;
    const float16 corners =
        views->middles.all + (at.x - TILE / 2) * across + (at.y - TILE / 2) * down;
    const float16 lowest =
        corners + (side - 1) * ((across < 0 ? across : 0) + (down < 0 ? down : 0));
    // TILE is added so that truncation rounds down.
    const int16 firsts = __builtin_convertvector(lowest + (TILE - 0.5f), int16) - TILE;
    const int16 columns = views->bases + firsts;
    starts->all = corners - __builtin_convertvector(firsts, float16);
    return (columns < -MARGIN ? -MARGIN
            : columns > width ? width
                              : columns) +
           SIXTEEN * LANES * pitch;
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
backproject(global const float *restrict lines, global const BackView *restrict views,
            global const long *restrict centers, global float *restrict image, int view_count,
            int width, int2 size, int masked, int pitch) {
    const int2 corner = (int2)(get_global_id(0), get_global_id(1)) * TILE;
    const size_t group = get_global_id(2);
    const int2 inside = min(size - corner, TILE);
    lines += group * view_count * LANES * pitch + MARGIN;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }
    float16 sums[TILE / 8][TILE / 8][LANES * 4];
    for (int block = 0; block < 16; block++) {
        for (int i = 0; i < LANES * 4; i++) {
            sums[block / 4][block % 4][i] = 0;
        }
    }
    uint wanted = 0; // a bit for each block
    for (int block = 0; block < 16; block++) {
        const int2 at = 8 * (int2)(block % 4, block / 4);
        wanted |= (at.x < inside.x && at.y < inside.y &&
                   !(masked && tile_is_masked(corner + at, 8, size)))
                  << block;
    }
    Views coming = stage_views(views, min(STAGED, view_count), centers[group], corner, size);
    for (int first = 0; first < view_count;
         first += STAGED, lines += (long)STAGED * LANES * pitch) {
        const int count = min(STAGED, view_count - first);
        const Views staged = coming;
        coming = stage_views(views + first + STAGED, min(STAGED, view_count - first - STAGED),
                             centers[group], corner, size);
        ByView starts;
        const Offsets soon = {locate(&coming, 0, TILE, &starts, width, pitch) +
                              STAGED * LANES * pitch};
        for (int block = 0; block < 16; block++) {
            const int2 at = 8 * (int2)(block % 4, block / 4);
            const Reads reads =
                plan_reads(locate(&staged, at, 8, &starts, width, pitch), soon.each[block], pitch);
            Sight sights[STAGED];
            for (int view = 0; LANES > 1 && view < count; view++) {
                look(sights + view, &staged, view, starts.each[view]);
            }
#pragma unroll 1
            for (int lane = 0; lane < LANES; lane += TOGETHER) {
                const bool is_wanted = wanted >> block & 1;
                for (int piece = 0; (LANES == 1 || !is_wanted) && piece < 4 * TOGETHER; piece++) {
                    PREFETCH(lines + lane * pitch + reads.later.each[piece], 2);
                }
                if (is_wanted) {
                    add_views(sums[at.y / 8][at.x / 8] + 4 * lane, lines + lane * pitch, &reads,
                              sights, &staged, &starts, count, pitch);
                }
            }
        }
    }
    for (int pair = 0; pair < TILE * TILE / 16; pair++) {
        const int2 at = (int2)(pair / 4 % 4 * 8, pair / 16 * 8 + ROW_OF(pair % 4));
        float16 values[16];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            values[lane] = sums[at.y / 8][at.x / 8][4 * lane + pair % 4];
        }
        if (LANES == 16) {
            transpose(values);
        }
#pragma unroll
        for (int k = 0; k < 16; k++) {
            const int x = at.x + k % 8, y = at.y + k / 8 * 2;
            if (x < inside.x && y < inside.y) {
#if LANES == 16
                ((global float16 *)image)[(group * size.y + corner.y + y) * size.x + corner.x + x] =
                    values[k];
#else
                image[(group * size.y + corner.y + y) * size.x + corner.x + x] = values[0][k];
#endif
            }
        }
    }
}
