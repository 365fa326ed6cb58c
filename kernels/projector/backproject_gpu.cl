// Backprojection for GPUs. A work-group of 256 owns a 32 x 32 tile and copies the bins that the
// tile sees of a few views at a time to local memory.

#include "projector/direct_common.cl"

#define TILE 32
#define BINS 48 // a tile's diagonal, and the margins of tile_window and of interpolation

inline float triangle(float distance, float sharpness) {
    return clamp(fma(-fabs(distance), sharpness, 1.0f), 0.0f, 1.0f);
}

#if LANES == 16

#define STAGED 8         // one view for each 32 items
#define PITCH (BINS + 2) // staggers a bin's four quads over the banks

// Adds one view to 2 x 2 pixels, which share four bins. In their order along the detector, the
// lowest pixel can touch only two bins and the others three, so 11 products replace 16.
inline void add_view(float4 *lowest, float4 *across, float4 *down, float4 *highest,
                     local const float4 *bins, float position, float step_x, float step_y,
                     float sharpness) {
    int bin = (int)position;
    float u0 = position - bin, u1 = u0 + step_x, u2 = u0 + step_y, u3 = u1 + step_y;
    float2 w0 = (float2)(triangle(u0, sharpness), triangle(u0 - 1, sharpness));
    float3 w1 =
        (float3)(triangle(u1, sharpness), triangle(u1 - 1, sharpness), triangle(u1 - 2, sharpness));
    float3 w2 =
        (float3)(triangle(u2, sharpness), triangle(u2 - 1, sharpness), triangle(u2 - 2, sharpness));
    float3 w3 = (float3)(triangle(u3 - 1, sharpness), triangle(u3 - 2, sharpness),
                         triangle(u3 - 3, sharpness));
#pragma unroll
    for (int quad = 0; quad < 4; quad++) {
        local const float4 *at = bins + quad * PITCH + bin;
        float4 a = at[0], b = at[1], c = at[2], d = at[3];
        lowest[quad] = fma(w0.y, b, fma(w0.x, a, lowest[quad]));
        across[quad] = fma(w1.z, c, fma(w1.y, b, fma(w1.x, a, across[quad])));
        down[quad] = fma(w2.z, c, fma(w2.y, b, fma(w2.x, a, down[quad])));
        highest[quad] = fma(w3.z, d, fma(w3.y, c, fma(w3.x, b, highest[quad])));
    }
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
backproject(global const float4 *restrict sinogram, global const BackView *restrict views,
            global const long *restrict centers, global float4 *restrict image, int view_count,
            int width, int2 size, int masked) {
    local float4 bins[STAGED][4 * PITCH];
    local float4 geometry[STAGED];
    const int item = get_local_id(0), warp = item >> 5, lane = item & 31;
    const int2 corner = (int2)(get_global_id(0) / 256, get_global_id(1)) * TILE;
    const size_t group = get_global_id(2);
    // Eight neighbouring items cover 8 x 4 pixels, so their bins never share a bank.
    const int x = ((warp & 3) * 4 + (lane & 3)) * 2, y = ((warp >> 2) * 8 + (lane >> 2)) * 2;
    const long center = centers[group];
    sinogram += group * view_count * width * 4;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }

    float4 sums[4][4];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        sums[i / 4][i % 4] = 0;
    }
    for (int first = 0; first < view_count; first += STAGED) {
        const int index = min(first + warp, view_count - 1);
        const BackView view = views[index];
        const Window window = tile_window(view, center, corner, TILE, size);
        global const float4 *row = sinogram + (size_t)index * width * 4 + (lane & 3);
        float4 fetched[BINS / 8];
#pragma unroll
        for (int k = 0; k < BINS / 8; k++) {
            int column = window.first + view.direction * (8 * k + (lane >> 2));
            fetched[k] = (uint)column < (uint)width ? row[4 * column] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < BINS / 8; k++) {
            bins[warp][(lane & 3) * PITCH + 8 * k + (lane >> 2)] = fetched[k] * view.sharpness;
        }
        if (lane == 0) {
            geometry[warp] = (float4)(window.corner + fmin(view.step_y, 0.0f), view.step_x,
                                      view.step_y, view.sharpness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int count = min(STAGED, view_count - first);
#pragma unroll 1
        for (int k = 0; k < count; k++) {
            float4 g = geometry[k];
            float position = fma(x, g.y, fma(y, g.z, g.x));
            if (g.z >= 0) {
                add_view(sums[0], sums[1], sums[2], sums[3], bins[k], position, g.y, g.z, g.w);
            } else {
                add_view(sums[2], sums[3], sums[0], sums[1], bins[k], position, g.y, -g.z, g.w);
            }
        }
    }
#pragma unroll
    for (int pixel = 0; pixel < 4; pixel++) {
        int2 at = corner + (int2)(x + pixel % 2, y + pixel / 2);
        if (at.x < size.x && at.y < size.y) {
#pragma unroll
            for (int quad = 0; quad < 4; quad++) {
                image[((group * size.y + at.y) * size.x + at.x) * 4 + quad] = sums[pixel][quad];
            }
        }
    }
}

#else

#define STAGED 32

// One slice: an item owns 2 x 2 pixels here too, and has no other slices to share weights with.
kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
backproject(global const float *restrict sinogram, global const BackView *restrict views,
            global const long *restrict centers, global float *restrict image, int view_count,
            int width, int2 size, int masked) {
    local float bins[STAGED][BINS];
    local float4 geometry[STAGED];
    const int item = get_local_id(0), x = item & 31, y = item >> 5;
    const int2 corner = (int2)(get_global_id(0) / 256, get_global_id(1)) * TILE;
    const size_t group = get_global_id(2);
    const long center = centers[group];
    sinogram += group * view_count * width;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }

    float sums[4] = {0, 0, 0, 0};
    for (int first = 0; first < view_count; first += STAGED) {
        const int slot = item >> 3, index = min(first + slot, view_count - 1);
        const BackView view = views[index];
        const Window window = tile_window(view, center, corner, TILE, size);
        const bool exists = first + slot < view_count;
        global const float *row = sinogram + (size_t)index * width;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < BINS / 8; k++) {
            int bin = 8 * k + (item & 7), column = window.first + view.direction * bin;
            bins[slot][bin] =
                exists && (uint)column < (uint)width ? row[column] * view.sharpness : 0;
        }
        if ((item & 7) == 0) {
            geometry[slot] = (float4)(window.corner, view.step_x, view.step_y, view.sharpness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
        for (int k = 0; k < STAGED; k++) {
            float4 g = geometry[k];
            float top = fma(x, g.y, fma(y, g.z, g.x - 0.5f)), middle = 1.0f - 0.5f * g.w;
#pragma unroll
            for (int pixel = 0; pixel < 4; pixel++) {
                // Adding 1.5 * 2^23 rounds to a whole number faster than a conversion does.
                float position = fma(8 * pixel, g.z, top), rounded = position + 0x1.8p23f;
                float offset = position - (rounded - 0x1.8p23f);
                local const float *at = bins[k] + (as_int(rounded) - 0x4b400000);
                sums[pixel] = fma(clamp(fma(-offset, g.w, middle), 0.0f, 1.0f), at[0], sums[pixel]);
                sums[pixel] = fma(clamp(fma(offset, g.w, middle), 0.0f, 1.0f), at[1], sums[pixel]);
            }
        }
    }
#pragma unroll
    for (int pixel = 0; pixel < 4; pixel++) {
        int2 at = corner + (int2)(x, y + 8 * pixel);
        if (at.x < size.x && at.y < size.y) {
            image[(group * size.y + at.y) * size.x + at.x] = sums[pixel];
        }
    }
}

#endif
