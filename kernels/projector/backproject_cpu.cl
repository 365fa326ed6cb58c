// Backprojection for CPUs. A work-item owns a 32 x 32 tile. It copies the bins that the tile sees
// of a few views to its stack, which keeps the detector's edges out of the inner loop.

#include "device/inlined.cl"
#include "device/prefetch.cl"
#include "linop/lanes.cl"
#include "projector/direct_common.cl"

#define TILE 32
#define BINS 56  // a tile's diagonal, tile_window's margin, and room to read eight bins at once
#define STAGED 8 // so that their bins stay in the nearest cache
#define FORESEEN (48 * STAGED / TILE) // bins of the next views to prefetch per row
#define EIGHT (float8)(0, 1, 2, 3, 4, 5, 6, 7)

inline float8 positive_part(float8 value) {
    return value > 0 ? value : 0;
}

#if LANES == 16

// Adds the staged views to four neighbouring pixels, which stay in registers meanwhile.
INLINED void add_views(Lanes *sums, const Lanes *bins, const int *offsets, const float *below,
                       const float *above) {
    Lanes pixels[4] = {sums[0], sums[1], sums[2], sums[3]};
#pragma unroll
    for (int view = 0; view < STAGED; view++) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const int entry = view * TILE + k;
            const Lanes *at = (const Lanes *)((const char *)bins + (uint)offsets[entry]);
            pixels[k] = pixels[k] + below[entry] * at[0];
            pixels[k] = pixels[k] + above[entry] * at[1];
        }
    }
#pragma unroll
    for (int k = 0; k < 4; k++) {
        sums[k] = pixels[k];
    }
}

inline void add_to_row(Lanes *sums, const Lanes *bins, const float4 *geometry, int y) {
    int8 offsets[STAGED * TILE / 8];
    float8 below[STAGED * TILE / 8], above[STAGED * TILE / 8];
    for (int view = 0; view < STAGED; view++) {
        float4 g = geometry[view];
#pragma unroll
        for (int x = 0; x < TILE; x += 8) {
            float8 position = (EIGHT + x) * g.y + (y * g.z + g.x);
            int8 bin = convert_int8(position);
            float8 fraction = position - convert_float8(bin);
            const int entry = (view * TILE + x) / 8;
            offsets[entry] = (bin + view * BINS) * (int)sizeof(Lanes);
            below[entry] = positive_part(1 - fraction * g.w);
            above[entry] = positive_part(fraction * g.w + (1 - g.w));
        }
    }
#pragma unroll 1
    for (int x = 0; x < TILE; x += 4) {
        add_views(sums + x, bins, (const int *)offsets + x, (const float *)below + x,
                  (const float *)above + x);
    }
}

#else

// Written element by element because LLVM turns this form, and not shuffle(), into one permute.
inline float8 pick(const float *from, int8 index) {
    float8 v = vload8(0, from);
    return (float8)(v[index.s0], v[index.s1], v[index.s2], v[index.s3], v[index.s4], v[index.s5],
                    v[index.s6], v[index.s7]);
}

// One slice: eight neighbouring pixels fall within eight bins, so a permute replaces a gather.
inline void add_to_row(float *sums, const float *bins, const float4 *geometry, int y) {
    float8 *row = (float8 *)sums;
#pragma unroll 2
    for (int view = 0; view < STAGED; view++) {
        float4 g = geometry[view];
#pragma unroll
        for (int x = 0; x < TILE; x += 8) {
            float start = x * g.y + (y * g.z + g.x);
            int first = (int)start;
            float8 position = EIGHT * g.y + (start - first);
            position = position < 0x1.fffffep2f ? position : 0x1.fffffep2f;
            int8 bin = convert_int8(position);
            float8 fraction = position - convert_float8(bin);
            const float *at = bins + view * BINS + first;
            row[x / 8] += positive_part(1 - fraction * g.w) * pick(at, bin) +
                          positive_part(fraction * g.w + (1 - g.w)) * pick(at + 1, bin);
        }
    }
}

#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
backproject(global const Lanes *restrict sinogram, global const BackView *restrict views,
            global const long *restrict centers, global Lanes *restrict image, int view_count,
            int width, int2 size, int masked) {
    const int2 corner = (int2)(get_global_id(0), get_global_id(1)) * TILE;
    const size_t group = get_global_id(2);
    const int2 inside = min(size - corner, TILE);
    sinogram += group * view_count * width;
    if (masked && tile_is_masked(corner, TILE, size)) {
        view_count = 0;
    }

    Lanes sums[TILE * TILE] __attribute__((aligned(64)));
    Lanes bins[STAGED * BINS];
    float4 geometry[STAGED];
    global const Lanes *next[STAGED]; // about where the next views' windows begin
    for (int i = 0; i < TILE * TILE; i++) {
        sums[i] = 0;
    }
    for (int first = 0; first < view_count; first += STAGED) {
        for (int k = 0; k < STAGED; k++) {
            const int index = min(first + k, view_count - 1);
            const BackView view = views[index];
            const Window window = tile_window(view, centers[group], corner, TILE, size);
            const uint columns = first + k < view_count ? width : 0;
            global const Lanes *row = sinogram + (size_t)index * width;
            const int used = (int)(window.corner + (TILE - 1) * view.step_x +
                                   (view.step_y > 0 ? (TILE - 1) * view.step_y : 0)) +
                             3;
            Lanes *staged = bins + k * BINS;
            for (int bin = 0; bin < used; bin++) {
                int column = window.first + view.direction * bin;
                Lanes value = (uint)column < columns ? row[column] * view.sharpness : 0;
                staged[bin] = value;
            }
            const int later = min(index + STAGED, view_count - 1);
            const int start = tile_window(views[later], centers[group], corner, TILE, size).first;
            next[k] =
                sinogram + (size_t)later * width + start - (views[later].direction < 0 ? used : 0);
            geometry[k] = (float4)(window.corner, view.step_x, view.step_y, view.sharpness);
        }
        for (int y = 0; y < inside.y; y++) {
            // The windows are too short for the processor's own prefetcher.
            for (int bin = 0; LANES > 1 && bin < FORESEEN; bin++) {
                PREFETCH(next[y % STAGED] + y / STAGED * FORESEEN + bin, 2);
            }
            add_to_row(sums + y * TILE, bins, geometry, y);
        }
    }
    for (int y = 0; y < inside.y; y++) {
        for (int x = 0; x < inside.x; x++) {
            image[(group * size.y + corner.y + y) * size.x + corner.x + x] = sums[y * TILE + x];
        }
    }
}
