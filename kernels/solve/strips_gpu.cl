// A work-group takes a strip of strips.cl. An item keeps one pixel of each level in its registers,
// for WIDE lanes, and meets its neighbours through local memory.

#include "device/inlined.cl"

#if WIDE == 1
typedef float Value;
#define ALL(condition) (condition)
#elif WIDE == 2
typedef float2 Value;
#define ALL(conditions) all(conditions)
#else
typedef float4 Value;
#define ALL(conditions) all(conditions)
#endif

INLINED Value load(global const float *at, int count) {
    return count > 0 ? *(global const Value *)at : 0;
}

INLINED void store(global float *at, int count, Value value) {
    *(global Value *)at = value;
}

#include "solve/strips.cl"

#define PARTS (LANES / WIDE)

typedef struct {
    Value p[ITEMS], x[ITEMS];
#if SECOND_ORDER
    Value s_xx[ITEMS], s_xy[ITEMS], w[2][ITEMS];
#endif
} Shown;

// With one barrier in a level, the levels take turns at two arrays, so that none writes what
// another still reads. LEVELS is then even.
#define TURNS (SECOND_ORDER ? 1 : 2)

INLINED Value pass_over_row(Level *level, Pixel *pixel, Estimate *estimate, Edges edges,
                            const Steps *steps, local Shown *shown) {
    const int item = get_local_id(0), left = max(item - PARTS, 0),
              right = min(item + PARTS, ITEMS - 1);
    const Right own = shown_to_left(level);
    shown->p[item] = SECOND_ORDER ? pixel->p[0] * edges.has_right : pixel->p[0];
    shown->x[item] = own.x;
#if SECOND_ORDER
    shown->s_xx[item] = own.s_xx;
    shown->s_xy[item] = own.s_xy;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Right next = {shown->x[right], shown->s_xx[right], shown->s_xy[right]};
    *estimate = step_primal(level, pixel, shown->p[left], next, edges, steps);
    shown->w[0][item] = estimate->w[0] * edges.has_right;
    shown->w[1][item] = estimate->w[1] * edges.has_right;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Value left_w[] = {shown->w[0][left], shown->w[1][left]};
    return step_dual(level, pixel, estimate, left_w, edges, steps);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    const Right next = {shown->x[right]};
    *estimate = step_primal(level, pixel, shown->p[left], next, edges, steps);
    return step_dual(level, pixel, estimate, 0, edges, steps);
#endif
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void pass_over_strips(STRIP_PARAMETERS) {
    local Shown shown[TURNS];
    const int item = get_local_id(0), index = get_global_id(0) / ITEMS;
    const int strips = (size.x + STRIP - 1) / STRIP, bands = (size.y + band_rows - 1) / band_rows;
    const int group = index / strips / bands, slice = group * LANES + item % PARTS * WIDE;
    const int first = index / strips % bands * band_rows, end = min(first + band_rows, size.y);
    const int x = index % strips * STRIP + item / PARTS - LEVELS;
    const bool is_in_row = x >= 0 && x < size.x;
    const bool is_own = is_in_row && item / PARTS >= LEVELS && item / PARTS < LEVELS + STRIP;
    const long pitch = (long)size.x * LANES,
               top = group * pitch * size.y + x * LANES + slice % LANES;
    const Fields fields = GIVEN_FIELDS;
    const Steps steps = steps_for(load(lengths + slice, WIDE), load(weights + slice, WIDE),
                                  unit_steps, ratio, isotropic, nonnegative);
    const Value moves = load(active + slice, WIDE);
    Level levels[LEVELS] = {0};
    Pixel next = {0};
    Value totals[3] = {0, 0, 0};
    // Each row is read one turn before it is needed.
    for (int row = max(first - LEVELS, 0) - 1; row < end + LEVELS; row++) {
        Pixel pixel = next;
        next = read_pixel(&fields, top + (row + 1) * pitch, is_in_row && row + 1 < size.y, &steps);
        const long at = top + (row - LEVELS) * pitch;
        const bool writes = is_own && row - LEVELS >= first;
        const Value old = load(iterate + at, writes && is_last);
        const Value frozen = load(estimates + at, writes && is_last && !ALL(moves != 0));
        Estimate estimate;
        Value penalty;
#pragma unroll
        for (int level = 0; level < LEVELS; level++) {
            const Edges edges =
                edges_in_row((float)is_in_row, (float)(x < size.x - 1), row - level - 1, size.y);
            penalty = pass_over_row(levels + level, &pixel, &estimate, edges, &steps,
                                    shown + level % TURNS);
        }
        if (writes) {
            write_duals(&fields, at, WIDE, &pixel);
        }
        if (writes && is_last) {
            write_estimate(&fields, at, WIDE, &pixel, moves == 0 ? frozen : estimate.x, estimate.w,
                           old, relaxation, totals);
            totals[0] += penalty;
        }
    }
#pragma unroll
    for (int channel = 0; channel < 3; channel++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        shown->x[item] = totals[channel];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < PARTS) {
            Value sum = 0;
            for (int k = item; k < ITEMS; k += PARTS) {
                sum += shown->x[k];
            }
            store(sums + ((long)index * TOTALS + channel) * LANES + item * WIDE, WIDE, sum);
        }
    }
}
