// From interleaved float32 to the layouts that backproject_half.cl and project_half.cl read.
#include "device/common.cl"
#include "projector/halves.cl"

// A line of the launch is a group. `largest` starts as zeros.
LINES_KERNEL find_largest(global uint *largest, global const uint4 *restrict values, long count,
                          int items) {
    local uint shared[16];
    const Place at = place_in_lines(items);
    const int item = get_local_id(0);
    if (item < 16) {
        shared[item] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 most = 0;
#pragma unroll 4
    for (long i = at.x; i < 4 * count; i += items) {
        const uint4 bits = values[at.line * 4 * count + i] & 0x7fffffff;
        most = max(most, bits < 0x7f800000 ? bits : 0);
    }
    atomic_max(shared + item % 4 * 4, most.x);
    atomic_max(shared + item % 4 * 4 + 1, most.y);
    atomic_max(shared + item % 4 * 4 + 2, most.z);
    atomic_max(shared + item % 4 * 4 + 3, most.w);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 16) {
        atomic_max(largest + 16 * at.line + item, shared[item]);
    }
}

// [block][view][column][pair of lanes][group][2]. An item takes a pair of lanes of all four groups.
LINES_KERNEL pack_views(global uint4 *restrict packed, global const float2 *restrict sinogram,
                        global const uint2 *restrict largest, int groups, int view_count,
                        int width) {
    const Place at = place_in_lines(8 * width);
    if (at.x >= 8 * width) {
        return;
    }
    uint pairs[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        const long group = at.line / view_count * 4 + k;
        const float2 value =
            group < groups
                ? sinogram[(group * view_count + at.line % view_count) * 8 * width + at.x] *
                      SCALES_UP(2, largest[8 * group + at.x % 8])
                : 0;
        pairs[k] = pack_halves(value.x, value.y);
    }
    packed[(long)at.line * 8 * width + at.x] = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
}

// [block][pair of lines][odd or even quad of lanes][group][x][2 quads][4 lanes][2 lines], with
// zeros from `extent` to `pitch`. `steps` are the image's strides along a line and between lines.
LINES_KERNEL pack_image(global uint4 *restrict packed, global const float4 *restrict image,
                        global const uint4 *restrict largest, int groups, int extent, int lines,
                        int pitch, int2 steps) {
    const Place at = place_in_lines(4 * pitch);
    const int x = at.x / 4, quad = at.x % 4, line_pairs = (lines + 1) / 2;
    if (x >= pitch) {
        return;
    }
    const long line = at.line / 4 % line_pairs * 2,
               group = at.line / 4 / line_pairs * 4 + at.line % 4;
    float4 first = 0, second = 0;
    if (x < extent && group < groups) {
        const float4 scale = SCALES_UP(4, largest[4 * group + quad]);
        image += 4 * (group * lines * extent + line * steps.y + (long)x * steps.x) + quad;
        first = image[0] * scale;
        second = line + 1 < lines ? image[4 * steps.y] * scale : 0;
    }
    packed[(((long)(at.line / 4) * 2 + quad % 2) * 4 + at.line % 4) * 2 * pitch + 2 * x +
           quad / 2] = (uint4)(pack_halves(first.x, second.x), pack_halves(first.y, second.y),
                               pack_halves(first.z, second.z), pack_halves(first.w, second.w));
}
