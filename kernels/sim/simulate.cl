// Test objects made of ellipsoids, and raw scans of them. The projections are closed-form, so they
// do not depend on the projector. Lengths are in units of the object's half-size along each axis.

#include "device/common.cl"

// Mirrors Ellipsoid in lib/sim/phantom.c.
typedef struct {
    float density, x, y, z, radius_x, radius_y, radius_z, turn_degrees;
} Ellipsoid;

// SplitMix64's finaliser. Noise depends on a sample's index alone, and so not on the slabs.
inline ulong scramble(ulong bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    return bits ^ bits >> 31;
}

inline float gaussian(ulong seed, ulong index) {
    const ulong bits = scramble(scramble(seed) + (index + 1) * 0x9E3779B97F4A7C15UL);
    const float radial = ((uint)(bits >> 40) + 0.5f) * 0x1p-24f;
    return sqrt(-2 * log(radial)) * cospi((uint)(bits & 0xFFFFFF) * 0x1p-23f);
}

inline float unit_position(float index, int count) {
    return (2 * index - (count - 1)) / count;
}

// The square of the factor by which the cross-section at height z is smaller than the equator.
inline float shrinkage(Ellipsoid e, float z) {
    const float height = (z - e.z) / e.radius_z;
    return 1 - height * height;
}

// `turns` holds the cosine and sine of each ellipsoid's turn.
LINES_KERNEL phantom(global float *restrict out, Strides strides, constant Ellipsoid *ellipsoids,
                     constant float2 *turns, int count, int first_slice, int slices, int2 size,
                     float noise, ulong seed) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int slice = at.line / size.y, row = at.line % size.y;
    const float x = unit_position(at.x, size.x), y = unit_position(row, size.y);
    const float z = unit_position(first_slice + slice, slices);
    float value = 0;
    for (int i = 0; i < count; i++) {
        const Ellipsoid e = ellipsoids[i];
        const float u = ((x - e.x) * turns[i].x + (y - e.y) * turns[i].y) / e.radius_x;
        const float v = ((y - e.y) * turns[i].x - (x - e.x) * turns[i].y) / e.radius_y;
        value += u * u + v * v <= shrinkage(e, z) ? e.density : 0;
    }
    if (noise > 0) {
        value +=
            noise * gaussian(seed, ((ulong)(first_slice + slice) * size.y + row) * size.x + at.x);
    }
    out[offset_of(strides, slice, row, at.x)] = value;
}

// A vector in the ellipsoid's own axes, in which that is a ball of radius 1.
inline float3 to_ball(Ellipsoid e, float2 turn, float3 vector) {
    return (float3)((vector.x * turn.x + vector.y * turn.y) / e.radius_x,
                    (vector.y * turn.x - vector.x * turn.y) / e.radius_y, vector.z / e.radius_z);
}

inline float product(float3 a, float3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

// In lengths of `way`.
inline float line_integral(constant Ellipsoid *ellipsoids, constant float2 *turns, int count,
                           float3 point, float3 way) {
    float sum = 0;
    for (int i = 0; i < count; i++) {
        const Ellipsoid e = ellipsoids[i];
        const float3 from = to_ball(e, turns[i], point - (float3)(e.x, e.y, e.z)),
                     along = to_ball(e, turns[i], way);
        const float3 nearest = from - product(from, along) / product(along, along) * along;
        const float depth = 1 - product(nearest, nearest);
        sum += 2 * e.density * sqrt(depth > 0 ? depth / product(along, along) : 0);
    }
    return sum;
}

#define OPEN_BEAM 30000.0f // counts
#define DARK_LEVEL 100.0f

// Frames through the object where `rays` is given (see upload_rays in lib/sim/phantom.c), else
// flats; darks where `beam` is 0. `aspect` is the object's height over its width. `stripes` is the
// error in gain that the flats do not see, in one column of sixteen.
LINES_KERNEL expose(global ushort *restrict out, Strides strides, constant Ellipsoid *ellipsoids,
                    constant float2 *turns, int count, global const float3 *rays, int first_frame,
                    int2 size, float aspect, float attenuation, float beam, float noise,
                    float stripes, ulong seed, int stream) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int frame = first_frame + at.line / size.y, row = at.line % size.y;
    const float across = unit_position(at.x, size.x), z = unit_position(row, size.y);
    float light = beam * (1 - 0.15f * across * across - 0.1f * z * z);
    if (rays) {
        rays += 6 * (at.line / size.y);
        const float3 point = rays[0] + (float)at.x * rays[1] + (float)row * rays[2],
                     way = rays[3] + (float)at.x * rays[4] + (float)row * rays[5];
        const float length = sqrt(way.x * way.x + way.y * way.y + aspect * aspect * way.z * way.z);
        light *= exp(-attenuation * length * line_integral(ellipsoids, turns, count, point, way));
        if (stripes > 0 && scramble(scramble(seed + 1) + at.x) % 16 == 0) {
            light *= fmax(1 + stripes * gaussian(4 * seed + 3, at.x), 0.0f);
        }
    }
    if (noise > 0) { // photon noise, and a little from the read-out
        light += noise * sqrt(light + 1e-4f) *
                 gaussian(4 * seed + stream, ((ulong)frame * size.y + row) * size.x + at.x);
    }
    out[offset_of(strides, at.line / size.y, row, at.x)] =
        convert_ushort_sat_rte(DARK_LEVEL + OPEN_BEAM * light);
}
