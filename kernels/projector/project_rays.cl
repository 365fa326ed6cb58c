// Projection along any rays. A work-group takes COLUMNS columns of VIEWS views, which read nearly
// the same voxels. LANES items lie along a column, and each takes RUN rows. RUN is 1 unless the
// detector is upright, so that an item's rays cross the same lines of voxels.

#include "device/common.cl"
#include "projector/ray_walk.cl"

#define ITEMS (LANES * COLUMNS * VIEWS)

// A position between 0 and `top`, less a half. It is kept as a share of `top`, because a GPU clamps
// to 0 and 1 for free.
typedef struct {
    float start, slope;
} Share;

INLINED Share share_of(float start, float slope, float top) {
    const Share share = {start / top, slope / top};
    return share;
}

// Returns the index plus ROUNDER_BITS.
INLINED uint locate(Share share, float plane, float top, float *fraction) {
    const float position = clamp(fma(plane, share.slope, share.start), 0.0f, 1.0f);
    const float rounded = fma(position, top, -0.49999997f) + ROUNDER;
    *fraction = fma(position, top, ROUNDER - rounded);
    return as_uint(rounded);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
project_rays(global float *restrict frames, Strides strides, global const float *restrict volume,
             global const Rays *restrict all_rays, Tile tile, int adds) {
    const uint item = get_local_id(0), group = (get_global_id(0) - item) / ITEMS;
    const uint view_groups = (tile.views + VIEWS - 1) / VIEWS,
               column_groups = (tile.pixels.x + COLUMNS - 1) / COLUMNS;
    const int view = group % view_groups * VIEWS + item / LANES / COLUMNS;
    const int column = group / view_groups % column_groups * COLUMNS + item / LANES % COLUMNS;
    const int row = group / view_groups / column_groups * LANES * RUN + item % LANES;
    const bool exists = view < tile.views && column < tile.pixels.x;
    const Rays rays = all_rays[tile.first_view + min(view, tile.views - 1)];
    const Walk walk = walk_of(&rays, &tile, column, row);
    const float2 top = convert_float2(walk.counts.yz + 1);
    const Share beside = share_of(walk.start.x, walk.slope.x, top.x);
    Share above[RUN];
    float sums[RUN] = {0};
    int2 planes = (int2)(INT_MAX, 0);
#pragma unroll
    for (int r = 0; r < RUN; r++) {
        const Walk own = walk_of(&rays, &tile, column, row + r * LANES);
        const int2 crossed = planes_of(&own);
        above[r] = share_of(own.start.y, own.slope.y, top.y);
        if (exists && row + r * LANES < tile.pixels.y && crossed.x < crossed.y) {
            planes = (int2)(min(planes.x, crossed.x), max(planes.y, crossed.y));
        }
    }
    const long up = UPRIGHT ? 1 : walk.strides.z;
    // The items keep in step, so that each finds the others' voxels in the cache.
    const int most = max(max(tile.voxels.x, tile.voxels.y), UPRIGHT ? 0 : tile.voxels.z);
    for (int first = 0; first < most; first += STRETCH) {
        const int end = min(first + STRETCH, planes.y);
#pragma unroll 2 // Without this, NVIDIA's compiler makes the kernel over three times slower.
        for (int i = max(first, planes.x); i < end; i++) {
            float right;
            const int line = locate(beside, i, top.x, &right) - ROUNDER_BITS;
            global const float *lines = volume +
                                        (walk.first + i * walk.strides.x + line * walk.strides.y) -
                                        ROUNDER_BITS * up;
#pragma unroll
            for (int r = 0; r < RUN; r++) {
                float upper;
                global const float *a = lines + locate(above[r], i, top.y, &upper) * up,
                                   *b = a + walk.strides.y;
                const float low = fma(right, b[0], (1 - right) * a[0]),
                            high = fma(right, b[up], (1 - right) * a[up]);
                sums[r] += fma(upper, high - low, low);
            }
        }
        if (STRETCH < 65536) {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
#pragma unroll
    for (int r = 0; r < RUN; r++) {
        if (exists && row + r * LANES < tile.pixels.y) {
            global float *out = frames + offset_of(strides, view, row + r * LANES, column);
            *out =
                (adds ? *out : 0) + sums[r] * walk_of(&rays, &tile, column, row + r * LANES).length;
        }
    }
}
