// Backprojection on NVIDIA's matrix units: pixels x slices += (pixels x bins) (bins x slices). A
// warp owns 8 x 8 pixels of a block of slices. Those pixels see 12 bins of a view, so four views
// make three products of depth 16. Four items share a row of the weights, and each item computes
// the weights of one view.
#include "projector/direct_common.cl"
#include "projector/halves.cl"

#define TILE (int2)(32, 16)
#define ITEMS 256
#define BINS 40
#define STAGE_BYTES (4 * BINS * 128)

inline uint shared_address(local const void *pointer) {
    return (uint)(size_t)pointer;
}

// A bin is eight chunks of 16 bytes. The eight that are read together, from two neighbouring bins
// of each of four views, must lie in different banks.
inline uint chunk_offset(int view, int bin, int chunk) {
    return (view * BINS + bin) * 128 + (chunk ^ (2 * view + (bin & 1))) * 16;
}

// The column of bin 0, the direction, and the last bin that the tile sees. Past the last view, all
// columns are off the detector.
inline int2 copy_order(Window window, BackView view, bool exists) {
    const int last = 1 + (int)(window.corner + (TILE.x - 1) * view.step_x +
                               (TILE.y - 1) * fmax(view.step_y, 0.0f));
    return (int2)(exists ? window.first : -2 * BINS, view.direction * last);
}

// Starts to copy the bins of a view, with 64 items.
inline void stage_view(uint stage, int slot, global const uint4 *row, int2 order, uint width) {
    const int chunk = get_local_id(0) & 7, first = 1 + (get_local_id(0) >> 3 & 7);
    const int direction = order.y < 0 ? -1 : 1, left = (int)abs(order.y) - first;
    const uint to = stage + chunk_offset(slot, first, chunk);
    row += chunk;
#pragma unroll
    for (int k = 0; k < BINS; k += 8) {
        const int column = order.x + direction * first + direction * k;
        asm volatile(
            "{.reg .pred wanted, off; setp.le.s32 wanted, %2, %3; setp.ge.u32 off, %4, %5; "
            "@wanted cp.async.cg.shared.global [%0], [%1], 16, off;}" ::"r"(to + 128 * k),
            "l"(row + 8L * column), "r"(k), "r"(left), "r"(column), "r"(width)
            : "memory");
    }
}

// A pixel's two weights, and how many bits they lie past the first bin, plus 32.
inline uint2 weigh(float position, float sharpness) {
    float rounded;
    asm("add.rm.f32 %0, %1, 0f4B400000;" : "=f"(rounded) : "f"(position));
    const float fraction = position - (rounded - 0x1.8p23f), slope = sharpness * sharpness;
    uint weights;
    asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;"
        : "=r"(weights)
        : "f"(fma(fraction, slope, sharpness - slope)), "f"(fma(-fraction, slope, sharpness)));
    return (uint2)(weights, 16 * (as_uint(rounded) - 0x4b400000) + 32);
}

// The weights of a pair of bins. Unlike C's, this shift gives zero for a count out of range.
inline uint weights_at(uint2 weighed, int pair) {
    ulong shifted;
    asm("shl.b64 %0, %1, %2;" : "=l"(shifted) : "l"((ulong)weighed.x), "r"(weighed.y - 32 * pair));
    return shifted >> 32;
}

inline void multiply_add(float4 *sums, uint4 a, uint2 b) {
    float x = sums->x, y = sums->y, z = sums->z, w = sums->w;
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    *sums = (float4)(x, y, z, w);
}

inline uint4 load_bins(uint address) {
    uint x, y, z, w;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "r"(address));
    return (uint4)(x, y, z, w);
}

// The first of the 12 bins that the warp's pixels see. Their corner is `at` in the tile.
inline int first_bin(float4 view, float2 at) {
    return (int)fma(at.x, view.y, fma(at.y, view.z, fma(7.0f, fmin(view.z, 0.0f), view.x)));
}

// What an item needs for a round of four views: its pixels' weights, and where it reads bins.
typedef struct {
    uint2 weighed[8];
    uint offset;
} Round;

inline Round plan_round(local const float4 *four_views, float2 at) {
    const int lane = get_local_id(0) & 31, read_view = lane >> 1 & 3;
    const float4 view = four_views[lane & 3];
    const float top =
        fma(at.x + (lane >> 2), view.y, fma(at.y, view.z, view.x)) - first_bin(view, at);
    Round round;
#pragma unroll
    for (int y = 0; y < 8; y++) {
        round.weighed[y] = weigh(fma(y, view.z, top), view.w);
    }
    round.offset = chunk_offset(
        read_view, first_bin(four_views[read_view], at) + (lane & 1) + (lane >> 2 & 2), lane >> 4);
    return round;
}

// A third of a round: four bins of each view.
inline void add_bins(float4 sums[4][8], const Round *round, uint stage, int step) {
    uint4 bins[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        bins[k] = load_bins(((stage + round->offset) ^ 32 * k) + 512 * step);
    }
#pragma unroll
    for (int m = 0; m < 4; m++) {
        const uint2 upper = round->weighed[2 * m], lower = round->weighed[2 * m + 1];
        const uint4 weights =
            (uint4)(weights_at(upper, 2 * step), weights_at(lower, 2 * step),
                    weights_at(upper, 2 * step + 1), weights_at(lower, 2 * step + 1));
#pragma unroll
        for (int k = 0; k < 4; k++) {
            multiply_add(&sums[m][2 * k], weights, bins[k].lo);
            multiply_add(&sums[m][2 * k + 1], weights, bins[k].hi);
        }
    }
}

// While the products of one round run, the next round's bins arrive and its weights are worked out.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
backproject(global const uint4 *restrict sinogram, global const BackView *restrict views,
            global const long *restrict centers, global float16 *restrict image, int view_count,
            int width, int2 size, int masked, global const uint16 *restrict largest, int groups) {
    local uint4 staged[2 * STAGE_BYTES / 16] __attribute__((aligned(128)));
    local float4 geometry[ITEMS];
    local int2 orders[ITEMS];
    const int item = get_local_id(0), lane = item & 31, slot = item >> 6;
    const int2 corner = (int2)(get_global_id(0) / ITEMS, get_global_id(1)) * TILE;
    const int2 own = 8 * (int2)(item >> 5 & 3, item >> 7);
    const size_t block = get_global_id(2);
    sinogram += (block * view_count + slot) * width * 8;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }
    // Bins that no pixel needs are not copied, and must still be finite.
    for (int i = item; i < 2 * STAGE_BYTES / 16; i += ITEMS) {
        staged[i] = 0;
    }
    float4 sums[4][8];
#pragma unroll
    for (int i = 0; i < 32; i++) {
        sums[i / 8][i % 8] = 0;
    }
    const uint stages = shared_address(staged);
    for (int first = 0; first < view_count; first += ITEMS) {
        const BackView view = views[min(first + item, view_count - 1)];
        const Window window = tile_window(view, centers[4 * block], corner, TILE, size);
        barrier(CLK_LOCAL_MEM_FENCE);
        geometry[item] = (float4)(window.corner, view.step_x, view.step_y, view.sharpness);
        orders[item] = copy_order(window, view, first + item < view_count);
        barrier(CLK_LOCAL_MEM_FENCE);
        stage_view(stages, slot, sinogram, orders[slot], width);
        Round round = plan_round(geometry, convert_float2(own));
        const int count = min(ITEMS, view_count - first);
#pragma unroll 2
        for (int next = 4; next < count + 4; next += 4) {
            const uint stage = stages + (~next >> 2 & 1) * STAGE_BYTES;
            const int2 order = orders[next % ITEMS + slot];
            sinogram += 32L * width;
            asm volatile("cp.async.wait_all;" ::: "memory");
            barrier(CLK_LOCAL_MEM_FENCE);
            stage_view(2 * stages + STAGE_BYTES - stage, slot, sinogram, next < count ? order : 0,
                       width);
            add_bins(sums, &round, stage, 0);
            const Round coming = plan_round(geometry + next % ITEMS, convert_float2(own));
            add_bins(sums, &round, stage, 1);
            add_bins(sums, &round, stage, 2);
            round = coming;
        }
    }
    const size_t group = 4 * block + (lane & 3);
    const int x = corner.x + own.x + (lane >> 2);
    if (group >= groups || x >= size.x) {
        return;
    }
    const float16 scale = SCALES_DOWN(16, largest[group]);
#pragma unroll
    for (int row = 0; row < 8; row++) {
#define PAIR(k) (row % 2 ? sums[row / 2][k].hi : sums[row / 2][k].lo)
        const int y = corner.y + own.y + row;
        if (y < size.y) {
            image[(group * size.y + y) * size.x + x] =
                scale *
                (float16)(PAIR(0), PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5), PAIR(6), PAIR(7));
        }
    }
}
