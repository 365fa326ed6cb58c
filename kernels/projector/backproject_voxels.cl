// Backprojection along any rays, with an item for each voxel: FDK's if TAPS is 0, and otherwise the
// transpose of Joseph's projector. It reads the frames as they are, so it also suits a few slices.

#include "device/common.cl"
#include "projector/rays.cl"

#if TAPS == 0
INLINED float seen_by(global const Input *frame, Strides strides, const Rays *rays,
                      const Tile *tile, float3 voxel) {
    const float zoom = 1 / apply_row(rays->to_depth, voxel);
    const float u = within(zoom * apply_row(rays->to_u, voxel) - tile->first_pixel.x + 1, 0,
                           tile->pixels.x + 1);
    const float v = within(zoom * apply_row(rays->to_v, voxel) - tile->first_pixel.y + 1, 0,
                           tile->pixels.y + 1);
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const int column = (int)u - k % 2, row = (int)v - k / 2;
        const float weight =
            (k % 2 ? 1 - (u - (int)u) : u - (int)u) * (k / 2 ? 1 - (v - (int)v) : v - (int)v);
        sum += (uint)column < tile->pixels.x && (uint)row < tile->pixels.y
                   ? weight * frame[row * (int)strides.s1 + column]
                   : 0;
    }
    return zoom * zoom * sum;
}
#else
// The pixels from x up to y whose rays may come within a voxel of this one, in a plane of the grid.
INLINED int2 pixels_near(float4 row, const Rays *rays, float3 voxel, float depth, float first,
                         int count) {
    const float at = apply_row(row, voxel) / depth;
    const float3 slopes = fabs(row.xyz - at * rays->to_depth.xyz),
                 growth = fabs(rays->to_depth.xyz);
    const float reach =
        (slopes.x + slopes.y + slopes.z - fmin(fmin(slopes.x, slopes.y), slopes.z)) /
        (depth - growth.x - growth.y - growth.z);
    return (int2)((int)within(at - first - reach + 1, 0, count),
                  (int)within(at - first + reach + 1, 0, count));
}

INLINED float seen_by(global const Input *frame, Strides strides, const Rays *rays,
                      const Tile *tile, float3 voxel) {
    const float depth = apply_row(rays->to_depth, voxel);
    const int2 columns =
        pixels_near(rays->to_u, rays, voxel, depth, tile->first_pixel.x, tile->pixels.x);
    const int2 rows =
        pixels_near(rays->to_v, rays, voxel, depth, tile->first_pixel.y, tile->pixels.y);
    float sum = 0;
    for (int row = rows.x; row < rows.y; row++) {
        for (int column = columns.x; column < columns.y; column++) {
            const float u = tile->first_pixel.x + column, v = tile->first_pixel.y + row;
            const float3 direction = ray_direction(rays, u, v),
                         offset = voxel - ray_origin(rays, u, v);
            const int axis = nearest_axis(direction);
            const float3 way = ALONG(axis, direction), to = ALONG(axis, offset);
            const float2 slope = way.yz * (1 / way.x), miss = to.yz - to.x * slope;
            if (magnitude(miss.x) < 1 && magnitude(miss.y) < 1) {
                sum += (1 - magnitude(miss.x)) * (1 - magnitude(miss.y)) *
                       sqrt(1 + slope.x * slope.x + slope.y * slope.y) *
                       frame[row * strides.s1 + column * strides.s2];
            }
        }
    }
    return sum;
}
#endif

#define PATCH 16 // A work-group takes so many voxels along x, in several lines.

LINES_KERNEL backproject_voxels(global float *restrict volume, long first_voxel,
                                global const Input *restrict frames, Strides strides,
                                global const Rays *restrict all_rays, Tile tile) {
    const uint item = get_local_id(0), group = group_in_lines();
    const uint across = (tile.voxels.x + PATCH - 1) / PATCH, z = group % tile.voxels.z;
    const int x = group / tile.voxels.z % across * PATCH + item % PATCH,
              y = group / tile.voxels.z / across * (LINE_ITEMS / PATCH) + item / PATCH;
    const float3 voxel = tile.corner.xyz + (float3)(x, y, z * tile.corner.w);
    if (x >= tile.voxels.x || y >= tile.voxels.y ||
        voxel.x * voxel.x + voxel.y * voxel.y > tile.radius * tile.radius) {
        return;
    }
    float sum = 0;
    for (int view = 0; view < tile.views; view++) {
        const Rays rays = all_rays[tile.first_view + view];
        sum += seen_by(frames + offset_of(strides, view, 0, 0), strides, &rays, &tile, voxel);
    }
    volume[first_voxel + ((long)y * tile.voxels.x + x) * tile.voxels.w + z] += sum;
}
