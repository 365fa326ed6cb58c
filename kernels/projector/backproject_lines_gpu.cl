// Backprojection from an upright detector on a GPU: FDK's if TAPS is 0, and otherwise the transpose
// of Joseph's projector. 32 items lie along z, and each takes RUN voxels of each of PIXELS lines.
// They first plan 32 pairs of a line and a column, one each, and then all work through those plans.

#include "projector/line_plans.cl"

#define PIXELS (PIXELS_X * PIXELS_Y)
#define WARPS (WARPS_X * WARPS_Y)
#define PLANNED (32 / PIXELS) // columns at once
#define SIDE_X (PIXELS_X * WARPS_X)
#define SIDE_Y (PIXELS_Y * WARPS_Y)

// Rows are kept as shares of `top`, because a GPU clamps to 0 and 1 for free. Returns the nearest
// whole number plus ROUNDER_BITS, and gives the distance from it.
INLINED uint locate(float4 plan, float z, float top, float *rest) {
    const float share = clamp(fma(z, plan.w, plan.z), 0.0f, 1.0f),
                rounded = fma(share, top, ROUNDER);
    *rest = fma(share, top, ROUNDER - rounded);
    return as_uint(rounded);
}

INLINED float4 packed_plan(LinePlan plan, float shift, float top) {
    return (float4)(as_float(plan.line), plan.weight, (plan.row - shift) / top, plan.slope / top);
}

#if TAPS == 0
typedef float4 Pixel; // see SLOPES in standing.cl

INLINED float4 make_plan(global const Rays *all_rays, const Tile *tile, int index, int x, int y,
                         float top) {
    const int view = min(index, tile->views - 1);
    const Rays rays = all_rays[tile->first_view + view];
    LinePlan plan = plan_fdk(&rays, tile, view, x, y);
    plan.slope = index == view ? plan.slope : 0;
    return packed_plan(plan, 0.5f, top);
}

INLINED void follow_plan(float *sums, global const Pixel *views, const Tile *tile, float4 plan,
                         float z, float top) {
    global const Pixel *line = views + as_int(plan.x) - ROUNDER_BITS;
    const float weight = (plan.w * top) * (plan.w * top);
#pragma unroll
    for (int r = 0; r < RUN; r++) {
        float rest;
        const Pixel pixel = line[locate(plan, z + 32 * r, top, &rest)];
        sums[r] =
            fma(weight, fma(rest, fma(plan.y, pixel.w, pixel.y), fma(plan.y, pixel.z, pixel.x)),
                sums[r]);
    }
}
#else
typedef float Pixel;

// A tent that reaches one row covers two, and one that reaches one and a half covers three.
INLINED float4 make_plan(global const Rays *all_rays, const Tile *tile, int index, int x, int y,
                         float top) {
    const int view = min(index / TAPS, tile->views - 1);
    const Rays rays = all_rays[tile->first_view + view];
    LinePlan plan =
        plan_tap(&rays, tile, view, x, y, first_tap(&rays, tile, x, y, TAPS) + index % TAPS);
    plan.weight = index / TAPS == view ? plan.weight : 0;
    return packed_plan(plan, plan.slope / top * top <= 1 ? 0.5f : 1, top);
}

INLINED float tent(float height) {
    return clamp(height, 0.0f, 1.0f);
}

INLINED void follow_plan(float *sums, global const Pixel *views, const Tile *tile, float4 plan,
                         float z, float top) {
    if (!(plan.y > 0)) {
        return;
    }
    global const Pixel *line = views + as_int(plan.x) - ROUNDER_BITS;
    const float reach = plan.w * top, fall = native_recip(reach);
    float rest;
    if (reach <= 1) {
        const float middle = 1 - fall / 2;
#pragma unroll
        for (int r = 0; r < RUN; r++) {
            global const Pixel *at = line + locate(plan, z + 32 * r, top, &rest);
            sums[r] =
                fma(plan.y,
                    tent(fma(-fall, rest, middle)) * at[0] + tent(fma(fall, rest, middle)) * at[1],
                    sums[r]);
        }
    } else if (reach <= 1.5f) {
        const float side = 1 - fall;
#pragma unroll
        for (int r = 0; r < RUN; r++) {
            global const Pixel *at = line + locate(plan, z + 32 * r, top, &rest);
            sums[r] = fma(plan.y,
                          tent(fma(-fall, rest, side)) * at[0] + fma(-fall, fabs(rest), 1) * at[1] +
                              tent(fma(fall, rest, side)) * at[2],
                          sums[r]);
        }
    } else {
#pragma unroll
        for (int r = 0; r < RUN; r++) {
            sums[r] += plan.y * sum_under_tent(views + as_int(plan.x), tile->pixels.y,
                                               fma(z + 32 * r, plan.w, plan.z) * top + 1, reach);
        }
    }
}
#endif

// Work-groups go through the slice in strips, so that those that run together read few columns.
kernel __attribute__((reqd_work_group_size(32 * WARPS, 1, 1))) void
backproject_lines(global float *restrict volume, long first_voxel,
                  global const Pixel *restrict views, global const Rays *restrict rays, Tile tile,
                  float gain) {
    local float4 plans[2][WARPS][32];
    const uint item = get_local_id(0), group = (get_global_id(0) - item) / (32 * WARPS);
    const uint down = (tile.voxels.y + SIDE_Y - 1) / SIDE_Y,
               strips = (tile.voxels.x + STRIP * SIDE_X - 1) / (STRIP * SIDE_X);
    const int left = (group / STRIP / down % strips * STRIP + group % STRIP) * SIDE_X,
              back = group / STRIP % down * SIDE_Y;
    const int lane = item % 32, warp = item / 32;
    const int x = left + warp % WARPS_X * PIXELS_X, y = back + warp / WARPS_X * PIXELS_Y;
    const int z = group / STRIP / down / strips * 32 * RUN + lane;
    if (left >= tile.voxels.x || is_masked(&tile, left, back, SIDE_X, SIDE_Y)) {
        return;
    }
    const float top = tile.pixels.y + BORDER + 1;
    float sums[PIXELS][RUN] = {0};
    for (int first = 0, side = 0; first < tile.views * max(TAPS, 1);
         first += PLANNED, side = !side) {
        plans[side][warp][lane] = make_plan(
            rays, &tile, first + lane / PIXELS, min(x + lane % PIXELS_X, tile.voxels.x - 1),
            min(y + lane % PIXELS / PIXELS_X, tile.voxels.y - 1), top);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (int k = 0; k < PLANNED; k++) {
#pragma unroll
            for (int p = 0; p < PIXELS; p++) {
                follow_plan(sums[p], views, &tile, plans[side][warp][k * PIXELS + p], z, top);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < PIXELS * RUN; i++) {
        const int3 at = (int3)(x + i / RUN % PIXELS_X, y + i / RUN / PIXELS_X, z + 32 * (i % RUN));
        if (at.x < tile.voxels.x && at.y < tile.voxels.y && at.z < tile.voxels.z) {
            volume[first_voxel + ((long)at.y * tile.voxels.x + at.x) * tile.voxels.w + at.z] +=
                gain * sums[i / RUN][i % RUN];
        }
    }
}
