// Transforms a line, multiplies it and transforms it back, in a GPU's work-group. An item holds 16
// points and does four radix-2 steps on them; between those, the items trade points through local
// memory. The spectrum stays in bit-reversed order. LENGTH is a power of two, from 32 to 8192.

#include "device/inlined.cl"
#include "prep/response.cl"

#define ITEMS (LENGTH / 16)
#define PASSES (LENGTH > 4096 ? 4 : LENGTH > 256 ? 3 : 2)
#define LAST_SIZE (LENGTH >> 4 * (PASSES - 1))

inline float2 times(float2 a, float2 w) {
    return (float2)(a.x * w.x - a.y * w.y, a.x * w.y + a.y * w.x);
}

inline float2 times_conjugate(float2 a, float2 w) {
    return times(a, (float2)(w.x, -w.y));
}

// Times exp(-2 pi i k / 16), for k under 8, or its conjugate.
inline float2 turn(float2 a, int k, bool back) {
    const float cosines[] = {1, 0.92387953f, 0.70710678f, 0.38268343f, 0};
    const float2 w =
        (float2)(k <= 4 ? cosines[k] : -cosines[8 - k], cosines[k <= 4 ? 4 - k : k - 4]);
    return k == 0   ? a
           : k == 4 ? (back ? (float2)(-a.y, a.x) : (float2)(a.y, -a.x))
           : back   ? times(a, w)
                    : times_conjugate(a, w);
}

// Transforms blocks of `size` among the 16 points, into bit-reversed order or back from it.
INLINED void transform(float2 *points, int size, bool back) {
#pragma unroll
    for (int step = 0; step < 4; step++) {
        const int stride = back ? 1 << step : 8 >> step;
#pragma unroll
        for (int i = 0; i < 16; i++) {
            if (stride < size && !(i & stride)) {
                const int k = i % stride * (8 / stride);
                const float2 a = points[i],
                             b = back ? turn(points[i + stride], k, true) : points[i + stride];
                points[i] = a + b;
                points[i + stride] = back ? a - b : turn(a - b, k, false);
            }
        }
    }
}

// Point i, which holds the bit-reversed frequency m, is multiplied by roots[m * index].
INLINED void twiddle(float2 *points, global const float2 *roots, int index, bool back) {
    float2 powers[16];
#pragma unroll
    for (int m = 1; m < 16; m++) {
        const int rest = m & (m - 1), i = (m & 1) << 3 | (m & 2) << 1 | (m & 4) >> 1 | m >> 3;
        powers[m] = rest ? times(powers[rest], powers[m - rest]) : roots[m * index];
        points[i] = back ? times_conjugate(points[i], powers[m]) : times(points[i], powers[m]);
    }
}

// How far apart an item's points are in a pass.
#define STRIDE(pass) ((pass) == PASSES - 1 ? 1 : ITEMS >> 4 * (pass))

// Spread so that neighbouring items use different banks at any stride.
inline int place_of(int i, int stride) {
    const int item = get_local_id(0),
              index = item / stride * 16 * stride + item % stride + i * stride;
    return index + (index >> 4);
}

#if LENGTH > 4096
// Real and imaginary parts are traded one after the other, since local memory cannot hold both.
typedef float Traded;

INLINED void trade(float2 *points, local Traded *line, int from_stride, int to_stride) {
#pragma unroll
    for (int side = 0; side < 2; side++) {
        if (side > 0) {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
#pragma unroll
        for (int i = 0; i < 16; i++) {
            line[place_of(i, from_stride)] = points[i].x;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int i = 0; i < 16; i++) {
            points[i] = (float2)(points[i].y, line[place_of(i, to_stride)]);
        }
    }
}
#else
typedef float2 Traded;

INLINED void trade(float2 *points, local Traded *line, int from_stride, int to_stride) {
#pragma unroll
    for (int i = 0; i < 16; i++) {
        line[place_of(i, from_stride)] = points[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < 16; i++) {
        points[i] = line[place_of(i, to_stride)];
    }
}
#endif

// An item only ever writes the places that it read last, so a trade begins without a barrier.
INLINED void filter_points(float2 *points, local Traded *line, global const float4 *response,
                           float damping, global const float2 *roots) {
    const int item = get_local_id(0);
#pragma unroll
    for (int pass = 0; pass < PASSES - 1; pass++) {
        transform(points, 16, false);
        twiddle(points, roots, item % STRIDE(pass) << 4 * pass, false);
        trade(points, line, STRIDE(pass), STRIDE(pass + 1));
    }
    transform(points, LAST_SIZE, false);
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
        const float4 factors = FACTOR_OF(response[4 * item + i / 4], LENGTH, damping);
        points[i] *= factors.x;
        points[i + 1] *= factors.y;
        points[i + 2] *= factors.z;
        points[i + 3] *= factors.w;
    }
    transform(points, LAST_SIZE, true);
#pragma unroll
    for (int pass = PASSES - 2; pass >= 0; pass--) {
        trade(points, line, STRIDE(pass + 1), STRIDE(pass));
        twiddle(points, roots, item % STRIDE(pass) << 4 * pass, true);
        transform(points, 16, true);
    }
}
