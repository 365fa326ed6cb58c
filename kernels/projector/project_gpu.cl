// Joseph's projection for GPUs, from a guarded image. A work-group follows COLUMNS neighbouring
// rays of each of VIEWS * RAYS similar views down the image together, so that the first-level
// cache serves most reads. Staging in local memory would need the views to be close.

#include "projector/direct_common.cl"

#if LANES == 16
typedef float4 Part; // four items share a ray, so that they read one pixel's 64 bytes together
#define PARTS 4
#else
typedef float Part;
#define PARTS 1
#endif
#define IN_STEP 32 // lines between barriers, which keep the items on the same cached lines

kernel __attribute__((reqd_work_group_size(COLUMNS * PARTS, VIEWS, 1))) void
project(global const Part *restrict image, global const RayView *restrict views,
        global const long *restrict centers, global Part *restrict sinogram, int first_view,
        int end_view, int view_count, int width, int extent, int lines, int pitch) {
    local int shared_first, shared_end;
    const int part = get_global_id(0) % PARTS, place = get_global_id(0) / PARTS;
    const int own_view = first_view + get_global_id(1) * RAYS;
    const size_t group = get_global_id(2);
    if (get_local_id(0) == 0 && get_local_id(1) == 0) {
        shared_first = lines;
        shared_end = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    long position[RAYS], step[RAYS];
    Part sums[RAYS];
#pragma unroll
    for (int ray = 0; ray < RAYS; ray++) {
        RayView view = views[min(own_view + ray, end_view - 1)];
        int column = view.per_column > 0 ? place : width - 1 - place;
        position[ray] = ray_start(view, column, centers[group]);
        step[ray] = view.per_line;
        sums[ray] = 0;
        int2 crossed = ray_lines(position[ray], step[ray], extent, lines);
        if (part == 0) {
            atomic_min(&shared_first, crossed.x);
            atomic_max(&shared_end, crossed.y);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int first = shared_first, end = shared_end;
#pragma unroll
    for (int ray = 0; ray < RAYS; ray++) {
        position[ray] += first * step[ray] + ((long)GUARD << 32);
    }

    global const Part *pixels = image + (group * lines + first) * pitch * PARTS + part;
    for (int block = first; block < end; block += IN_STEP) {
        const int block_end = min(end, block + IN_STEP);
#pragma unroll 8
        for (int line = block; line < block_end; line++) {
#pragma unroll
            for (int ray = 0; ray < RAYS; ray++) {
                // Left of the line the unsigned index is huge, so both sides land in the right
                // guard.
                uint left = min((uint)fixed_floor(position[ray]), (uint)(extent + GUARD));
                float fraction = fixed_fraction(position[ray]);
#if LANES == 16
                // Neighbouring rays read an even and an odd pixel at once, which lie in other
                // banks.
                uint swap = (left ^ place) & 1;
                fraction = swap ? 1.0f - fraction : fraction;
                Part a = pixels[(left + swap) * PARTS], b = pixels[(left + 1 - swap) * PARTS];
#else
                Part a = pixels[left * PARTS], b = pixels[left * PARTS + PARTS];
#endif
                sums[ray] = fma(fraction, b, fma(1.0f - fraction, a, sums[ray]));
                position[ray] += step[ray];
            }
            pixels += pitch * PARTS;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int ray = 0; ray < RAYS; ray++) {
        if (own_view + ray < end_view && place < width) {
            RayView view = views[own_view + ray];
            int column = view.per_column > 0 ? place : width - 1 - place;
            sinogram[((group * view_count + view.index) * width + column) * PARTS + part] =
                sums[ray] * view.length;
        }
    }
}
