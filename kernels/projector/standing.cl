// To and from the layout with the vertical axis innermost. A work-group takes a patch that is some
// elements long in both layouts.

#include "device/common.cl"
#include "projector/rays.cl"

#define PATCH 8 // A patch has so many elements along the axis that is read in order.

// The plane, the place along the axis that is written in order, and the place along the other.
inline int3 place_in_patches(int written, int read) {
    const uint along = (written + LINE_ITEMS / PATCH - 1) / (LINE_ITEMS / PATCH),
               across = (read + PATCH - 1) / PATCH;
    const uint group = group_in_lines(), item = get_local_id(0);
    return (int3)(group / along / across,
                  group % along * (LINE_ITEMS / PATCH) + item % (LINE_ITEMS / PATCH),
                  group / along % across * PATCH + item / (LINE_ITEMS / PATCH));
}

#ifdef Input
INLINED float value_at(global const Input *from, Strides strides, int4 size, int plane, int line,
                       int k) {
    const bool exists = (uint)plane < size.x && (uint)k < size.y && (uint)line < size.z;
    return exists ? from[offset_of(strides, plane, k, line)] : 0;
}

// `from` is (plane, k, line) of `size`, and size.w planes of zeros go before it. With `rays`, the
// planes are views, and each pixel is multiplied by its ray's step. With SLOPES, an element holds
// the value midway to the next k, and its slopes along k, to the next line, and along both.
LINES_KERNEL stand(global float *restrict to, global const Input *restrict from, Strides strides,
                   int4 size, int pitch, global const Rays *restrict rays, Tile tile) {
    const int3 at = place_in_patches(pitch, size.z + BORDER_LINES);
    const int plane = at.x - size.w, k = at.y - BORDER, line = at.z - 1;
    if (at.y >= pitch || at.z >= size.z + BORDER_LINES) {
        return;
    }
    const long index = ((long)at.x * (size.z + BORDER_LINES) + at.z) * pitch + at.y;
    const float value = value_at(from, strides, size, plane, line, k);
#if SLOPES
    const float above = value_at(from, strides, size, plane, line, k + 1);
    const float beside = value_at(from, strides, size, plane, line + 1, k) - value;
    const float both = value_at(from, strides, size, plane, line + 1, k + 1) - above;
    ((global float4 *)to)[index] =
        (float4)((value + above) / 2, above - value, (beside + both) / 2, both - beside);
#elif STEPS
    const Rays view = rays[tile.first_view + plane];
    to[index] = value * step_length(ray_direction(&view, tile.first_pixel.x + line,
                                                  tile.first_pixel.y + k));
#else
    to[index] = value;
#endif
}
#endif

// Copies (z, y, x) of `size`, and scales it. With `limits`, it zeroes the voxels whose doubled
// distance from the slice's middle has a square above the slice's limit.
LINES_KERNEL finish_voxels(global float *restrict to, Strides to_strides,
                           global const float *restrict from, Strides strides, int4 size,
                           float scale, global const long *restrict limits, int2 limit_range) {
    const int3 at = place_in_patches(size.z, size.x);
    const int y = at.x, x = at.y, z = at.z;
    if (x < size.z && z < size.x) {
        const long across = 2 * x - (size.z - 1), down = 2 * y - (size.y - 1);
        const bool is_kept =
            !limits || across * across + down * down <= limits[limit_range.x + z * limit_range.y];
        to[offset_of(to_strides, z, y, x)] =
            is_kept ? scale * from[offset_of(strides, z, y, x)] : 0;
    }
}
