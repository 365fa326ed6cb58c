// A ray's way through a standing volume.

#include "projector/rays.cl"

// In plane i, the ray is at start + i * slope on the other two axes, counted with their borders.
typedef struct {
    float2 start, slope;
    int3 counts, strides; // of the voxels, with the ray's own axis first
    int first;            // where plane 0 begins
    float length;
} Walk;

INLINED Walk walk_of(const Rays *rays, const Tile *tile, int column, int row) {
    const float u = tile->first_pixel.x + column, v = tile->first_pixel.y + row;
    const float3 direction = ray_direction(rays, u, v),
                 origin = ray_origin(rays, u, v) - tile->corner.xyz;
    const int axis = nearest_axis(direction);
    const int3 strides = (int3)(tile->pitch, (tile->voxels.x + BORDER_LINES) * tile->pitch, 1);
    const float3 way = ALONG(axis, direction), from = ALONG(axis, origin);
    Walk walk;
    walk.slope = way.yz / way.x;
    walk.start = from.yz - from.x * walk.slope + 1;
    walk.counts = ALONG(axis, tile->voxels);
    walk.strides = ALONG(axis, strides);
    walk.first = walk.strides.x + BORDER - 1;
    walk.length = step_length(direction);
    return walk;
}

// Narrows the planes from x up to y to those in which a position is between 0 and `top`.
INLINED float2 planes_within(float2 planes, float start, float slope, float top) {
    const float inverse = 1 / (magnitude(slope) > 1e-12f ? slope : 1e-12f);
    const float a = -start * inverse, b = (top - start) * inverse;
    return (float2)(within(a < b ? a : b, planes.x, planes.y),
                    within((a < b ? b : a) + 1, planes.x, planes.y));
}

INLINED int2 planes_of(const Walk *walk) {
    float2 planes = (float2)(0, walk->counts.x);
    planes = planes_within(planes, walk->start.x, walk->slope.x, walk->counts.y + 1);
    planes = planes_within(planes, walk->start.y, walk->slope.y, walk->counts.z + 1);
    return (int2)((int)planes.x, (int)planes.y);
}
