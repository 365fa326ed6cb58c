// Joseph's projection on NVIDIA's matrix units: rays x slices += (rays x pixels) (pixels x slices).
// A warp has a bundle of 16 rays, COLUMNS neighbours in each of 16 / COLUMNS similar views. On each
// pair of lines it takes the pixels from its leftmost ray to its rightmost, so views far apart only
// cost time. A work-group's warps keep in step to share the first-level cache.
#include "projector/direct_common.cl"
#include "projector/halves.cl"

#define VIEWS (16 / COLUMNS)
#define STRETCH 64 // lines, of which each item of a warp finds the span of one pair
#define IN_STEP 32 // runs of four pixels that are loaded one pair of lines ahead
#define FETCHED                                                                                    \
    (COLUMNS == 4 ? 3 : 4) // runs of four pixels that are asked for a pair of lines early

// The triangles of a ray on two lines, at these distances from a pixel.
inline uint weigh(float first, float second) {
    uint weights;
    asm("{.reg .b32 far; abs.f16x2 far, %1; sub.sat.f16x2 %0, %2, far;}"
        : "=r"(weights)
        : "r"(pack_halves(first, second)), "r"(0x3c003c00));
    return weights;
}

inline void multiply_add(float4 *sums, uint2 a, uint b) {
    float x = sums->x, y = sums->y, z = sums->z, w = sums->w;
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
        : "r"(a.x), "r"(a.y), "r"(b));
    *sums = (float4)(x, y, z, w);
}

inline int from_lane(int value, int lane) {
    int result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(lane));
    return result;
}

inline float2 pair_from_lane(float2 values, int lane) {
    return (float2)(as_float(from_lane(as_int(values.x), lane)),
                    as_float(from_lane(as_int(values.y), lane)));
}

// The pixels that the bundle touches on the pair of lines from `line`: the first, shifted up by 15
// bits, and how many runs of four. The item's rays are at `start` on line 0, from pixel `origin`.
inline int find_span(float2 start, float2 slopes, int line, int origin, int extent) {
    float2 least = INFINITY, most = -INFINITY;
#pragma unroll
    for (int row = 0; row < 8; row++) {
        if (row % COLUMNS == 0 || row % COLUMNS == COLUMNS - 1 || row == 7) {
            const float2 slope = pair_from_lane(slopes, 4 * row);
            const float2 at = fma((float)line, slope, pair_from_lane(start, 4 * row));
            least = fmin(least, at + fmin(slope, 0));
            most = fmax(most, at + fmax(slope, 0));
        }
    }
    const int first = max(origin + (int)floor(fmin(least.x, least.y)), 0);
    const int last = min(origin + (int)floor(fmax(most.x, most.y)) + 1, extent - 1);
    return last < first ? 0 : first << 15 | ((last - first) / 4 + 1);
}

#define FIRST_OF(span) ((span) >> 15)
#define RUNS_OF(span) ((span)&0x7fff)

typedef struct {
    int span;
    uint4 even[FETCHED], odd[FETCHED];
} Pixels;

inline void fetch(Pixels *pixels, global const uint4 *line, int span, int pitch) {
    pixels->span = span;
    line += 2 * FIRST_OF(span);
#pragma unroll
    for (int run = 0; run < FETCHED; run++) {
        if (run < RUNS_OF(span)) {
            pixels->even[run] = line[8 * run];
            pixels->odd[run] = line[8 * run + 8 * pitch];
        }
    }
}

// `at` is where an item's two rays cross the first line and then the second, from its pixel.
inline void add_run(float4 *sums, uint4 even, uint4 odd, float4 at) {
    const uint2 weights = (uint2)(weigh(at.x, at.z), weigh(at.y, at.w));
    multiply_add(sums + 0, weights, even.x);
    multiply_add(sums + 1, weights, even.y);
    multiply_add(sums + 2, weights, even.z);
    multiply_add(sums + 3, weights, even.w);
    multiply_add(sums + 4, weights, odd.x);
    multiply_add(sums + 5, weights, odd.y);
    multiply_add(sums + 6, weights, odd.z);
    multiply_add(sums + 7, weights, odd.w);
}

// Here `start` is from pixel `origin`.
inline void add_lines(float4 *sums, const Pixels *pixels, global const uint4 *line, float2 start,
                      float2 slopes, int origin, int pitch) {
    start -= FIRST_OF(pixels->span) - origin;
    const float4 at = (float4)(start, start + slopes);
#pragma unroll
    for (int run = 0; run < FETCHED; run++) {
        if (run < RUNS_OF(pixels->span)) {
            add_run(sums, pixels->even[run], pixels->odd[run], at - 4 * run);
        }
    }
#pragma unroll 1
    for (int run = FETCHED; run < RUNS_OF(pixels->span); run++) {
        global const uint4 *more = line + 2 * FIRST_OF(pixels->span) + 8 * run;
        add_run(sums, more[0], more[8 * pitch], at - 4 * run);
    }
}

// The view in the table and the detector column of one of an item's two rays.
inline int2 ray_of(int second, int first_view) {
    const int row = (get_local_id(0) >> 2 & 7) + 8 * second;
    return (int2)(first_view + get_global_id(1) * VIEWS + row / COLUMNS,
                  get_global_id(0) / 32 * COLUMNS + row % COLUMNS);
}

kernel __attribute__((reqd_work_group_size(32 * WARPS_ACROSS, WARPS_DOWN, 1))) void
project(global const uint4 *restrict image, global const RayView *restrict views,
        global const long *restrict centers, global float16 *restrict sinogram, int first_view,
        int end_view, int view_count, int width, int extent, int lines, int pitch,
        global const uint16 *restrict largest, int groups) {
    const int lane = get_local_id(0) & 31;
    const size_t block = get_global_id(2);
    long starts[2], per_line[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const int2 ray = ray_of(i, first_view);
        const RayView view = views[min(ray.x, end_view - 1)];
        starts[i] =
            ray_start(view, view.per_column > 0 ? ray.y : width - 1 - ray.y, centers[4 * block]);
        per_line[i] = view.per_line;
    }
    float4 sums[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    const float2 slopes = (float2)(per_line[0], per_line[1]) * 0x1p-32f;
    image += (block * ((lines + 1) / 2) * 8 + (lane >> 3)) * 2 * pitch + 2 * (lane & 3) +
             (lane >> 2 & 1);
    for (int first = 0; first < lines; first += STRETCH) {
        const long one = starts[0] + first * per_line[0], other = starts[1] + first * per_line[1];
        const int origin = from_lane(fixed_floor(one), 0);
        const float2 start = (float2)(fixed_floor(one) - origin + fixed_fraction(one),
                                      fixed_floor(other) - origin + fixed_fraction(other));
        const int found = find_span(start, slopes, 2 * lane, origin, extent);
        const int spans = first + 2 * lane < lines ? found : 0;
        global const uint4 *line = image + (size_t)first * 8 * pitch;
        Pixels pixels[2];
        fetch(&pixels[0], line, from_lane(spans, 0), pitch);
#pragma unroll 1
        for (int pair = 0; pair < STRETCH / 2; pair += 2) {
#pragma unroll
            for (int k = 0; k < 2; k++) {
                const int next = from_lane(spans, pair + k + 1);
                fetch(&pixels[1 - k], line + 16 * pitch, pair + k + 1 < STRETCH / 2 ? next : 0,
                      pitch);
                add_lines(sums, &pixels[k], line, fma(2.0f * (pair + k), slopes, start), slopes,
                          origin - (lane & 3), pitch);
                line += 16 * pitch;
            }
            if ((2 * pair + 4) % IN_STEP == 0) {
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
    }
    const size_t group = 4 * block + (lane & 3);
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const int2 ray = ray_of(i, first_view);
        if (group < groups && ray.x < end_view && ray.y < width) {
#define LANE(k) (i ? sums[k].hi : sums[k].lo)
            const RayView view = views[ray.x];
            const float16 pairs =
                (float16)(LANE(0), LANE(1), LANE(2), LANE(3), LANE(4), LANE(5), LANE(6), LANE(7));
            sinogram[(group * view_count + view.index) * width +
                     (view.per_column > 0 ? ray.y : width - 1 - ray.y)] =
                (float16)(pairs.even, pairs.odd) * view.length * SCALES_DOWN(16, largest[group]);
        }
    }
}
