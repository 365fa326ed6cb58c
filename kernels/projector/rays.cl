// The rays of a view, and the part of the work that one launch does. lib/geometry/view_rays.h
// explains the rays.
//
// The projector is Joseph's. A ray steps along the axis to which it is nearest, and interpolates
// bilinearly in each plane of voxels.

#include "device/inlined.cl"

// Mirrors DeviceRays in lib/projector/ray_tracer.c. A point's products with the last three are its
// u and its v times its depth, and its depth. They take the point with a fourth coordinate of 1.
typedef struct {
    float4 origin, across, up, direction; // origin.w is the spread.
    float4 to_u, to_v, to_depth;
} Rays;

// Mirrors KernelTile in lib/projector/ray_tracer.c, which explains the members.
typedef struct {
    float4 corner;
    int4 voxels;
    float2 first_pixel;
    int2 pixels;
    int first_view, views, pitch;
    float radius;
} Tile;

// An array "stands" if its vertical axis is innermost: (y, x, z) or (view, column, row). It has a
// border of zeros: so many before and after each line, one line before and two after.
#define BORDER 4
#define BORDER_LINES 3

// Projection and its transpose must agree on the axis even where two are equally near, so this is
// rounded the same way in every kernel.
INLINED float3 ray_direction(const Rays *rays, float u, float v) {
    const float3 across = rays->origin.w * rays->across.xyz, up = rays->origin.w * rays->up.xyz;
    return fma((float3)v, up, fma((float3)u, across, rays->direction.xyz));
}

INLINED float3 ray_origin(const Rays *rays, float u, float v) {
    return rays->origin.xyz + u * rays->across.xyz + v * rays->up.xyz;
}

INLINED float magnitude(float value) {
    return value < 0 ? -value : value;
}

INLINED float within(float value, float low, float high) {
    value = value > low ? value : low;
    return value < high ? value : high;
}

INLINED int nearest_axis(float3 direction) {
    const float x = magnitude(direction.x), y = magnitude(direction.y);
    return magnitude(direction.z) > (x > y ? x : y) ? 2 : x >= y ? 0 : 1;
}

// Puts the ray's own axis first. Unless that is z, z stays last.
#define ALONG(axis, vector) ((axis) == 0 ? (vector).xyz : (axis) == 1 ? (vector).yxz : (vector).zyx)

// From one plane to the next.
INLINED float step_length(float3 direction) {
    const float3 squares = direction * direction;
    const float most = squares.x > squares.y ? squares.x : squares.y;
    return sqrt((squares.x + squares.y + squares.z) / (most > squares.z ? most : squares.z));
}

INLINED float apply_row(float4 row, float3 point) {
    return row.x * point.x + row.y * point.y + row.z * point.z + row.w;
}

// Adding this rounds a float to a whole number, which is then in its low bits.
#define ROUNDER 0x1.8p23f
#define ROUNDER_BITS 0x4b400000
