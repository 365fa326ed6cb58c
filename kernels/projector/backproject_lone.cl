// FBP's backprojection of one slice on a GPU, which is bound by the bandwidth of local memory. One
// read therefore serves a block of 2 x 2 pixels. It gives the linear piece of the view under the
// block's middle, and the change of slope (the bend) at each end of that piece. The linear piece
// adds a plane to the block. Of two opposite pixels, one can only pass the upper bend and the other
// only the lower.

#include "device/inlined.cl"
#include "projector/direct_common.cl"

#define TILE 64 // mirrors LONE_TILE in lib/projector/direct.c
#define ITEMS 128
#define BLOCKS (TILE * TILE / 4 / ITEMS) // of an item
#define STAGED 16
#define BINS (TILE * 3 / 2)      // a tile's diagonal, and tile_window's margin
#define STAGERS (ITEMS / STAGED) // the items that stage a view
#define SHARE (BINS / STAGERS)
#define BLOCK_PITCH (TILE / BLOCKS) // in rows, between an item's blocks

// The sums for two opposite pixels.
typedef struct {
    float tilt, upper, lower;
} Diagonal;

typedef struct {
    float level;
    Diagonal falling, rising; // from the top left, and from the bottom left
} Block;

// Swaps the two ends of a diagonal, for views in which the other pixel is the upper one.
INLINED Diagonal turned(Diagonal sums, bool turns) {
    const Diagonal other = {-sums.tilt, sums.lower, sums.upper};
    return turns ? other : sums;
}

// `piece` holds the value at its middle, its slope, and the two bends. `offset` is the block's
// distance from that middle, and `reach` the pixels' distance from the block's middle.
INLINED void add_to_diagonal(Diagonal *sums, float4 piece, float offset, float reach) {
    sums->tilt = fma(reach, piece.y, sums->tilt);
    sums->lower = fma(clamp(reach - 0.5f - offset, 0.0f, 1.0f), piece.z, sums->lower);
    sums->upper = fma(clamp(reach - 0.5f + offset, 0.0f, 1.0f), piece.w, sums->upper);
}

// Piece k runs from bin k + 1 to the next.
INLINED void stage(local float4 *pieces, const float *values) {
#pragma unroll
    for (int k = 0; k < SHARE; k++) {
        const float slope = values[k + 2] - values[k + 1];
        pieces[k] =
            (float4)(fma(0.5f, slope, values[k + 1]), slope, slope - (values[k + 1] - values[k]),
                     values[k + 3] - values[k + 2] - slope);
    }
}

INLINED void add_view(Block *blocks, local const float4 *pieces, float4 geometry, float2 at) {
    const float top = fma(at.x, geometry.y, fma(at.y, geometry.z, geometry.x));
    const float falling = 0.5f * fabs(geometry.y + geometry.z),
                rising = 0.5f * fabs(geometry.y - geometry.z);
#pragma unroll
    for (int k = 0; k < BLOCKS; k++) {
        // Adding 1.5 * 2^23 rounds to a whole number faster than a conversion does.
        const float position = fma(k * BLOCK_PITCH, geometry.z, top),
                    rounded = position + 0x1.8p23f;
        const float offset = position - (rounded - 0x1.8p23f);
        const float4 piece = pieces[as_int(rounded) - 0x4b400000];
        blocks[k].level += fma(offset, piece.y, piece.x);
        add_to_diagonal(&blocks[k].falling, piece, offset, falling);
        add_to_diagonal(&blocks[k].rising, piece, offset, rising);
    }
}

// `turns` has a bit for each diagonal. This is a loop because the compiler would turn a condition
// into a select at every view.
INLINED void turn_blocks(Block *blocks, int turns) {
    for (; turns; turns &= turns - 1) {
#pragma unroll
        for (int k = 0; k < BLOCKS; k++) {
            blocks[k].falling = turned(blocks[k].falling, turns & 1);
            blocks[k].rising = turned(blocks[k].rising, !(turns & 1));
        }
    }
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
backproject(global const float *restrict sinogram, global const BackView *restrict views,
            global const long *restrict centers, global float *restrict image, int view_count,
            int width, int2 size, int masked) {
    local float4 pieces[STAGED][BINS + 1];
    local float4 geometry[STAGED]; // the first block's position, the steps, and the turns
    // The eight items that read together cover 8 x 4 pixels, so their pieces never share a bank.
    const int item = get_local_id(0), across = TILE / 8;
    const int2 first_pixel =
        2 * (int2)(item / 8 % across * 4 + item % 4, item / 8 / across * 2 + item / 4 % 2);
    const int2 corner = (int2)(get_global_id(0) / ITEMS, get_global_id(1)) * TILE;
    const size_t group = get_global_id(2);
    const long center = centers[group];
    sinogram += group * view_count * width;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }
    Block blocks[BLOCKS] = {0};
    int turns = 0;
    for (int first = 0; first < view_count; first += STAGED) {
        const int slot = item / STAGERS, first_bin = item % STAGERS * SHARE;
        const int index = min(first + slot, view_count - 1);
        const BackView view = views[index];
        const Window window = tile_window(view, center, corner, TILE, size);
        const uint columns = first + slot < view_count ? width : 0;
        global const float *row = sinogram + (size_t)index * width;
        float values[SHARE + 3];
#pragma unroll
        for (int k = 0; k < SHARE + 3; k++) {
            const uint column = window.first + view.direction * (first_bin + k);
            values[k] = column < columns ? row[column] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        stage(pieces[slot] + first_bin, values);
        if (first_bin == 0) {
            geometry[slot] =
                (float4)(window.corner + 0.5f * (view.step_x + view.step_y) - 1.5f, view.step_x,
                         view.step_y,
                         (view.step_x < -view.step_y) + 2 * (view.step_x < view.step_y));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (int k = 0; k < STAGED; k++) {
            const float4 own = geometry[k];
            turn_blocks(blocks, turns ^ (int)own.w);
            turns = own.w;
            add_view(blocks, pieces[k], own, convert_float2(first_pixel));
        }
    }
    turn_blocks(blocks, turns);
#pragma unroll
    for (int k = 0; k < 4 * BLOCKS; k++) {
        const int right = k % 2, down = k / 2 % 2;
        const int2 at = corner + first_pixel + (int2)(right, down + k / 4 * BLOCK_PITCH);
        const Diagonal sums = right == down ? blocks[k / 4].falling : blocks[k / 4].rising;
        if (at.x < size.x && at.y < size.y) {
            image[(group * size.y + at.y) * size.x + at.x] =
                blocks[k / 4].level + (right ? sums.upper + sums.tilt : sums.lower - sums.tilt);
        }
    }
}
