// An item takes a strip of strips.cl, and keeps a row of each level in its cache. A vector holds
// the 16 lanes of a pixel, or 16 neighbouring pixels of a single slice.

#include "device/inlined.cl"

typedef float16 Value;
typedef float16 Unaligned __attribute__((aligned(4)));

typedef union {
    Value all;
    float each[16];
} Values;

INLINED Value load(global const float *at, int count) {
    if (count >= 16) {
        return *(global const Unaligned *)at;
    }
    Values values = {0};
    for (int k = 0; LANES == 1 && k < count; k++) {
        values.each[k] = at[k];
    }
    return values.all;
}

INLINED void store(global float *at, int count, Value value) {
    const Values values = {value};
    if (count >= 16) {
        *(global Unaligned *)at = value;
    }
    for (int k = 0; LANES == 1 && count < 16 && k < count; k++) {
        at[k] = values.each[k];
    }
}

#include "solve/strips.cl"

#define PIXELS (16 / LANES)                   // in a vector
#define HALO ((LEVELS + PIXELS - 1) / PIXELS) // vectors
#define VECTORS (STRIP / PIXELS + 2 * HALO)

#if LANES == 1
#define PLACES (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define TO_LEFT(own, before) (float16)((before).sf, (own).s01234567, (own).s89ab, (own).scde)
#define TO_RIGHT(own, after) (float16)((own).s12345678, (own).s9abc, (own).sdef, (after).s0)
#else
#define PLACES (int16)0
#define TO_LEFT(own, before) (before)
#define TO_RIGHT(own, after) (after)
#endif

INLINED Value is_under(int x, int limit) {
    return x + PLACES < limit ? (Value)1 : (Value)0;
}

// The floats of the vector at x that are in the slice.
INLINED int count_at(int x, int width) {
    return x < 0 ? 0 : (width - x) * LANES;
}

// What the last level gives besides the duals.
typedef struct {
    Value x, w[2], penalty;
} Outcome;

// The row's first vector is at `x`, and only `count` vectors are needed. `outcomes` may be null.
INLINED void pass_over_row(Level *levels, Pixel *pixels, Outcome *outcomes, int x, int y, int count,
                           int2 size, const Steps *steps) {
    Value last_p = 0, last_w[2] = {0, 0};
    for (int i = 0; i < count; i++, x += PIXELS) {
        const Edges edges =
            edges_in_row(x < 0 ? 0 : is_under(x, size.x), is_under(x, size.x - 1), y, size.y);
        Level level = levels[i];
        Pixel pixel = pixels[i];
        Right right = shown_to_left(&level);
        const Right after = shown_to_left(levels + i + 1);
        right.x = TO_RIGHT(right.x, after.x);
#if SECOND_ORDER
        right.s_xx = TO_RIGHT(right.s_xx, after.s_xx);
        right.s_xy = TO_RIGHT(right.s_xy, after.s_xy);
#endif
        const Value p = SECOND_ORDER ? pixel.p[0] * edges.has_right : pixel.p[0];
        const Estimate estimate =
            step_primal(&level, &pixel, TO_LEFT(p, last_p), right, edges, steps);
        last_p = p;
        Value left_w[2];
#pragma unroll
        for (int k = 0; k < 2; k++) {
            const Value w = estimate.w[k] * edges.has_right;
            left_w[k] = TO_LEFT(w, last_w[k]);
            last_w[k] = w;
        }
        const Value penalty = step_dual(&level, &pixel, &estimate, left_w, edges, steps);
        levels[i] = level;
        pixels[i] = pixel;
        if (outcomes) {
            const Outcome outcome = {estimate.x, {estimate.w[0], estimate.w[1]}, penalty};
            outcomes[i] = outcome;
        }
    }
}

INLINED Value of_group(global const float *values, int group) {
    return LANES == 1 ? (Value)values[group] : load(values + group * LANES, 16);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void pass_over_strips(STRIP_PARAMETERS) {
    const int index = get_global_id(0);
    const int strips = (size.x + STRIP - 1) / STRIP, bands = (size.y + band_rows - 1) / band_rows;
    const int group = index / strips / bands, left = index % strips * STRIP - HALO * PIXELS;
    const int first = index / strips % bands * band_rows, end = min(first + band_rows, size.y);
    const int count = min((size.x - left + PIXELS - 1) / PIXELS + HALO, VECTORS);
    const long pitch = (long)size.x * LANES, top = group * pitch * size.y + left * LANES;
    const Fields fields = GIVEN_FIELDS;
    const Steps steps = steps_for(of_group(lengths, group), of_group(weights, group), unit_steps,
                                  ratio, isotropic, nonnegative);
    const Value moves = of_group(active, group);
    const bool all_move = all(moves != 0);
    Level levels[LEVELS][VECTORS + 1] = {0};
    Pixel pixels[VECTORS];
    Outcome outcomes[VECTORS];
    Value totals[3] = {0, 0, 0};
    for (int row = max(first - LEVELS, 0); row < end + LEVELS; row++) {
        for (int i = 0; i < count; i++) {
            pixels[i] = read_pixel(&fields, top + row * pitch + 16 * i,
                                   row < size.y ? count_at(left + i * PIXELS, size.x) : 0, &steps);
        }
#pragma unroll 1
        for (int level = 0; level < LEVELS - 1; level++) {
            pass_over_row(levels[level], pixels, 0, left, row - level - 1, count, size, &steps);
        }
        pass_over_row(levels[LEVELS - 1], pixels, outcomes, left, row - LEVELS, count, size,
                      &steps);
        for (int i = HALO; row - LEVELS >= first && i < count - HALO; i++) {
            const long at = top + (row - LEVELS) * pitch + 16 * i;
            const int floats = count_at(left + i * PIXELS, size.x);
            write_duals(&fields, at, floats, pixels + i);
            if (is_last) {
                const Value frozen = load(estimates + at, all_move ? 0 : floats);
                write_estimate(&fields, at, floats, pixels + i, moves == 0 ? frozen : outcomes[i].x,
                               outcomes[i].w, load(iterate + at, floats), relaxation, totals);
                totals[0] += outcomes[i].penalty;
            }
        }
    }
    for (int channel = 0; channel < 3; channel++) {
        const Values total = {totals[channel]};
        for (int lane = 0; lane < LANES; lane++) {
            float sum = 0;
            for (int k = 0; k < PIXELS; k++) {
                sum += total.each[lane + k];
            }
            sums[((long)index * TOTALS + channel) * LANES + lane] = sum;
        }
    }
}
