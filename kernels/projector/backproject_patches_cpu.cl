// FDK's backprojection along any rays, for a CPU. An item takes a patch of one slice, and each line
// of the patch is one vector.

#include "device/common.cl"
#include "projector/rays.cl"

#define PATCH 16
#define PATCH_LINES 8

INLINED float16 row_times(float4 row, float16 x, float y, float z) {
    return row.x * x + (row.y * y + row.z * z + row.w);
}

INLINED float16 at_least(float16 values, float least) {
    return values > least ? values : least;
}

// The first of the two pixels that are read for each position. Both are on the detector, if it has
// two.
INLINED int16 first_pixels(float16 at, int count) {
    const float last = max(count - 2, 0);
    return convert_int16(at_least(at < last ? at : last, 0));
}

INLINED float16 tent(float16 distance) {
    return at_least(1 - (distance < 0 ? -distance : distance), 0);
}

INLINED float16 gather(global const Input *frame, int16 at) {
    return (float16)(frame[at.s0], frame[at.s1], frame[at.s2], frame[at.s3], frame[at.s4],
                     frame[at.s5], frame[at.s6], frame[at.s7], frame[at.s8], frame[at.s9],
                     frame[at.sa], frame[at.sb], frame[at.sc], frame[at.sd], frame[at.se],
                     frame[at.sf]);
}

INLINED float16 seen_by(global const Input *frame, int pitch, const Rays *rays, const Tile *tile,
                        float16 x, float y, float z) {
    const float16 zoom = 1 / row_times(rays->to_depth, x, y, z);
    const float16 u = zoom * row_times(rays->to_u, x, y, z) - tile->first_pixel.x,
                  v = zoom * row_times(rays->to_v, x, y, z) - tile->first_pixel.y;
    const int16 column = first_pixels(u, tile->pixels.x), row = first_pixels(v, tile->pixels.y);
    const int16 at = row * pitch + column;
    const int right = tile->pixels.x > 1, below = tile->pixels.y > 1;
    const float16 across = u - convert_float16(column), down = v - convert_float16(row);
    const float16 to_left = tent(across), to_right = tent(across - 1) * (float)right,
                  to_upper = tent(down), to_lower = tent(down - 1) * (float)below;
    global const Input *lower = frame + below * pitch;
    const float16 sum =
        to_upper * (to_left * gather(frame, at) + to_right * gather(frame + right, at)) +
        to_lower * (to_left * gather(lower, at) + to_right * gather(lower + right, at));
    return (to_left + to_right) * (to_upper + to_lower) > 0 ? zoom * zoom * sum : 0;
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
backproject_patches(global float *restrict volume, long first_voxel,
                    global const Input *restrict frames, Strides strides,
                    global const Rays *restrict all_rays, Tile tile) {
    const uint item = get_global_id(0), across = (tile.voxels.x + PATCH - 1) / PATCH;
    const int z = item % tile.voxels.z, left = item / tile.voxels.z % across * PATCH,
              top = item / tile.voxels.z / across * PATCH_LINES;
    const int width = min(PATCH, tile.voxels.x - left),
              lines = min(PATCH_LINES, tile.voxels.y - top);
    const float3 corner = tile.corner.xyz + (float3)(left, top, z * tile.corner.w);
    const float2 nearest = clamp((float2)0, corner.xy, corner.xy + (float2)(width - 1, lines - 1));
    if (dot(nearest, nearest) > tile.radius * tile.radius) {
        return;
    }
    const float16 x = corner.x + (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    union {
        float16 lines[PATCH_LINES];
        float voxels[PATCH_LINES][PATCH];
    } sums = {0};
    for (int view = 0; view < tile.views; view++) {
        const Rays rays = all_rays[tile.first_view + view];
        for (int line = 0; line < lines; line++) {
            sums.lines[line] += seen_by(frames + offset_of(strides, view, 0, 0), (int)strides.s1,
                                        &rays, &tile, x, corner.y + line, corner.z);
        }
    }
    for (int line = 0; line < lines; line++) {
        for (int i = 0; i < width; i++) {
            const long place = (long)(top + line) * tile.voxels.x + left + i;
            volume[first_voxel + place * tile.voxels.w + z] += sums.voxels[line][i];
        }
    }
}
