// Backprojection for CPUs with vectors of 16 floats. The 8 x 8 pixels of a block see at most 12
// bins of a view, so one load serves them all and a permute hands each its own. backproject_cpu.cl
// loads twice for each pixel, and is bound by that. PLAIN_LINEAR is 1 where every triangle has
// half-width 1, as in FBP.
#include "projector_common.cl"
#include "transpose.cl"

#define TILE 32
#define MARGIN 32 // zeros before each line of bins, and at least as many after; mirrors projector.c
#define STAGED 16 // views, one in each lane of a vector
#define TOGETHER (LANES == 16 ? 4 : 1) // slices whose sums fit the registers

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

// To the first-level cache with a `nearness` of 3, and to the second with 2.
#define PREFETCH(address, nearness) __builtin_prefetch((const char *)(size_t)(address), 0, nearness)

#ifdef __AVX512F__
#define PICK(values, indices) __builtin_ia32_permvarsf512(values, indices)
#else
#define PICK(values, indices) shuffle(values, as_uint16(indices))
#endif

// How a block sees a view. A vector is two rows of it.
typedef struct {
    int16 bins[4];
    float16 above[4];
#if !PLAIN_LINEAR
    float16 below[4];
#endif
} Sight;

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

// `start` is the block's corner, from its first bin.
inline __attribute__((always_inline)) void look(Sight *sight, const Views *views, int view,
                                                float start) {
    const float16 x = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
    const float16 y = (float16)((float8)0, (float8)1);
    const float down = views->down.each[view], sharpness = views->sharpness.each[view];
    const float16 top = x * views->across.each[view] + (y * down + start);
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const float16 position = top + (float16)(2 * k) * down;
        sight->bins[k] = __builtin_convertvector(position, int16);
        const float16 fraction = position - __builtin_convertvector(sight->bins[k], float16);
#if PLAIN_LINEAR
        sight->above[k] = fraction;
#else
        const float16 below = sharpness - fraction * (sharpness * sharpness);
        const float16 above =
            fraction * (sharpness * sharpness) + (sharpness - sharpness * sharpness);
        sight->below[k] = below > 0 ? below : 0;
        sight->above[k] = above > 0 ? above : 0;
#endif
    }
}

// One slice has no others to share `sights` with, and looks as it goes.
inline __attribute__((always_inline)) void add_views(float16 *sums, global const float *lines,
                                                     const Sight *sights, const Views *views,
                                                     const ByView *starts, const int *offsets,
                                                     int count, long pitch) {
    float16 held[4 * TOGETHER];
#pragma unroll
    for (int i = 0; i < 4 * TOGETHER; i++) {
        held[i] = sums[i];
    }
#pragma unroll 1
    for (int view = 0; view < count; view++) {
        Sight own;
        const Sight *sight = LANES == 1 ? &own : sights + view;
        if (LANES == 1) {
            look(&own, views, view, starts->each[view]);
        }
#pragma unroll
        for (int lane = 0; lane < TOGETHER; lane++) {
            global const float *at = lines + offsets[view] + lane * pitch;
            if (LANES > 1) {
                PREFETCH(lines + offsets[(view + 2) % STAGED] + lane * pitch, 3);
                PREFETCH(lines + offsets[(view + 2) % STAGED] + lane * pitch + 16, 3);
            }
            const float16 low = *(global const Unaligned *)at,
                          high = *(global const Unaligned *)(at + 1);
#pragma unroll
            for (int k = 0; k < 4; k++) {
#if PLAIN_LINEAR
                held[4 * lane + k] += PICK(low, sight->bins[k]);
                held[4 * lane + k] += sight->above[k] * PICK(high - low, sight->bins[k]);
#else
                held[4 * lane + k] += sight->below[k] * PICK(low, sight->bins[k]);
                held[4 * lane + k] += sight->above[k] * PICK(high, sight->bins[k]);
#endif
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 4 * TOGETHER; i++) {
        sums[i] = held[i];
    }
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

// The lowest bin that a square of pixels from `at` sees in each view, and where its corner is from
// that.
inline __attribute__((always_inline)) int16 locate(const Views *views, int2 at, int side,
                                                   ByView *starts, int width, int pitch) {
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
           (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) * LANES * pitch;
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
        const int16 soon = locate(&coming, 0, TILE, &starts, width, pitch) + STAGED * LANES * pitch;
        for (int block = 0; block < 16; block++) {
            const int2 at = 8 * (int2)(block % 4, block / 4);
            const int16 offsets = locate(&staged, at, 8, &starts, width, pitch);
            Sight sights[STAGED];
            for (int view = 0; LANES > 1 && view < count; view++) {
                look(sights + view, &staged, view, starts.each[view]);
            }
#pragma unroll 1
            for (int lane = 0; lane < LANES; lane += TOGETHER) {
                // The lines are too many and too short for the processor to foresee.
                for (int k = 0; k < 4 * TOGETHER; k++) {
                    PREFETCH(lines + ((const int *)&soon)[block] + (lane + k / 4) * pitch +
                                 k % 4 * 16,
                             2);
                }
                if (wanted >> block & 1) {
                    add_views(sums[at.y / 8][at.x / 8] + 4 * lane, lines + lane * pitch, sights,
                              &staged, &starts, (const int *)&offsets, count, pitch);
                }
            }
        }
    }
    for (int pair = 0; pair < TILE * TILE / 16; pair++) {
        const int2 at = (int2)(pair / 4 % 4 * 8, pair / 16 * 8 + pair % 4 * 2);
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
            const int x = at.x + k % 8, y = at.y + k / 8;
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
