// Sums over the finite elements of a plain array, one set for each work-group. With the type Other,
// also sums over the pairs with a second array. GROUP_X items make a group; WIDTH is 4 or more.
// An item loads ROWS runs before it uses the first.

#include "device/runs.cl"

typedef RUN_OF(Wide) Wides;
typedef RUN_OF(Input) Inputs;
DECLARE_RUNS(wides, Wide)
DECLARE_RUNS(inputs, Input)
#ifdef Other
DECLARE_RUNS(others, Other)
#endif

// Mirrors lib/measure/moments.c. SUM and SQUARES are of the differences from SHIFT.
enum { LEAST, GREATEST, COUNT, SUM, SQUARES, PAIRS, PRODUCTS, MISFIT, SHIFT, FIELDS };

typedef struct {
    Inputs least, greatest;
    Ints count, pairs;
    Wides sum, squares, products, misfit;
} Sums;

inline Ints is_finite(Floats values) {
    return fabs(values) < INFINITY;
}

#define IS_REAL ((Input)0.5f != 0)

INLINED void add_finite(Sums *sums, Inputs values, Input usual) {
    const Wides difference = CONVERT(Wide, values) - (Wide)usual;
    sums->least = values < sums->least ? values : sums->least;
    sums->greatest = values > sums->greatest ? values : sums->greatest;
    sums->sum += difference;
    sums->squares += difference * difference;
}

// A lane that does not count takes the value `usual`, which equals the shift.
INLINED void add_any(Sums *sums, Inputs values, Ints exists, Input usual) {
    const Ints counts = exists & is_finite(CONVERT(float, values));
    add_finite(sums,
               IS_REAL ? CONVERT(Input, counts ? CONVERT(float, values) : (float)usual)
                       : CONVERT(Input, counts ? CONVERT(int, values) : (int)usual),
               usual);
    sums->count -= counts;
}

INLINED bool are_finite(const Inputs *runs) {
    Floats zero = 0;
    EACH(k, ROWS) {
        zero += 0 * CONVERT(float, runs[k]);
    }
    return !IS_REAL || !any(zero != 0);
}

#ifdef Other
INLINED void add_pairs(Sums *sums, Inputs values, RUN_OF(Other) others, Ints exists) {
    const Ints counts =
        exists & is_finite(CONVERT(float, values)) & is_finite(CONVERT(float, others));
    const Wides marks = CONVERT(Wide, counts), a = marks != 0 ? CONVERT(Wide, values) : 0;
    const Wides b = marks != 0 ? CONVERT(Wide, others) : 0;
    sums->pairs -= counts;
    sums->products += a * b;
    sums->misfit += (a - b) * (a - b);
}
#define IS_SUMMED(field) true
#else
#define IS_SUMMED(field) (field < PAIRS)
#define Other Input
#define add_pairs(sums, values, others, exists)
#endif

inline Wide merged(int field, Wide a, Wide b) {
    return field == LEAST ? (a < b ? a : b) : field == GREATEST ? (a > b ? a : b) : a + b;
}

// A group takes `span` elements, which is a multiple of its items' runs.
kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void
measure(global Wide *restrict results, global const Input *restrict values,
        global const Other *restrict others, long count, long span) {
    local Wide scratch[SHIFT][GROUP_X];
    local int first_finite;
    const int item = get_local_id(0);
    const long start = get_group_id(0) * span;
    const int length = min(span, count - start), runs = length / WIDTH;
    values += start;
    others += start;
    if (item == 0) {
        first_finite = isfinite((float)values[0]) ? 0 : length - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!isfinite((float)values[0])) {
        int found = item;
        while (found < length && !isfinite((float)values[found])) {
            found += GROUP_X;
        }
        atomic_min(&first_finite, found);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const Input usual = isfinite((float)values[first_finite]) ? values[first_finite] : 0;

    Sums sums = {(Inputs)usual, (Inputs)usual};
    global const Inputs *value_runs = (global const Inputs *)values;
    global const RUN_OF(Other) *other_runs = (global const RUN_OF(Other) *)others;
    int run = item, whole_runs = 0;
    for (; run + (ROWS - 1) * GROUP_X < runs; run += ROWS * GROUP_X, whole_runs += ROWS) {
        Inputs loaded[ROWS];
        EACH(k, ROWS) {
            loaded[k] = value_runs[run + k * GROUP_X];
        }
        if (!are_finite(loaded)) {
            break;
        }
        EACH(k, ROWS) {
            add_finite(&sums, loaded[k], usual);
            add_pairs(&sums, loaded[k], other_runs[run + k * GROUP_X], -1);
        }
    }
    sums.count = whole_runs;
    for (; run * WIDTH < length; run += GROUP_X) {
        const int left = length - run * WIDTH;
        const Ints exists = lane_numbers() < left;
        const Inputs loaded =
            run < runs ? value_runs[run] : load_last_inputs(values + run * WIDTH, left);
        add_any(&sums, loaded, exists, usual);
        add_pairs(&sums, loaded,
                  run < runs ? other_runs[run] : load_last_others(others + run * WIDTH, left),
                  exists);
    }

    const widesLanes fields[SHIFT] = {{CONVERT(Wide, sums.least)},
                                      {CONVERT(Wide, sums.greatest)},
                                      {CONVERT(Wide, sums.count)},
                                      {sums.sum},
                                      {sums.squares},
                                      {CONVERT(Wide, sums.pairs)},
                                      {sums.products},
                                      {sums.misfit}};
    EACH(field, SHIFT) {
        Wide total = fields[field].each[0];
        EACH(lane, WIDTH - 1) {
            total = merged(field, total, fields[field].each[1 + lane]);
        }
        scratch[field][item] = total;
    }
    for (int half_count = GROUP_X / 2; half_count > 0; half_count /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(field, SHIFT) {
            if (IS_SUMMED(field) && item < half_count) {
                scratch[field][item] =
                    merged(field, scratch[field][item], scratch[field][item + half_count]);
            }
        }
    }
    if (item == 0) {
        EACH(field, FIELDS) {
            results[get_group_id(0) * FIELDS + field] = field < SHIFT ? scratch[field][0] : usual;
        }
    }
}
