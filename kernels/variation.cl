// Total variation and its second-order generalisation, as a primal and a dual step.
//
//   TV:   weight * |grad x|
//   TGV:  weight * (|grad x - w| + ratio * |E w|), least over the slopes w
//
// grad takes forward differences, zero at the last index. E w is the symmetric part of w's
// backward differences, with its off-diagonal entries times sqrt(2), so that its length is the
// Frobenius norm. AXES is 2, or 3 where slices are coupled; a field's components follow each other
// in its buffer. `p` is dual to the first term and `s` to the second.

#include "parts.cl"

#define PAIRS (AXES * (AXES + 1) / 2)

typedef struct {
    long index, count; // `count` parts make one component
    int x, y, part, plane;
    int4 size;  // nx, ny, nz
    Part slice; // the number of each lane's slice
} Site;

inline Site site_of(Item at, int4 size, int plane) {
    const int pixel = at.in_plane / PARTS;
#if LANES == 16
    const Part slice = 4 * at.slices + (float4)(0, 1, 2, 3);
#else
    const Part slice = at.slices;
#endif
    Site site = {at.index,
                 (long)plane * ((size.z + LANES - 1) / LANES),
                 pixel % size.x,
                 pixel / size.x,
                 at.in_plane % PARTS,
                 plane,
                 size,
                 slice};
    return site;
}

// `value` where the site is not the last along the axis, and otherwise zero.
inline Part unless_last(Part value, Site at, int axis) {
    if (axis == 2) {
        return at.slice < (float)(at.size.z - 1) ? value : 0;
    }
    return (axis == 0 ? at.x < at.size.x - 1 : at.y < at.size.y - 1) ? value : 0;
}

inline Part next_slices(global const Part *field, Site at) {
#if LANES == 16
    const long after = at.index + (at.part < 3 ? 1 : at.plane - 3);
    return (float4)(field[at.index].s123,
                    after < at.count ? ((global const float *)field)[4 * after] : 0);
#else
    return at.index + at.plane < at.count ? field[at.index + at.plane] : 0;
#endif
}

inline Part previous_slices(global const Part *field, Site at) {
#if LANES == 16
    const long before = at.index - (at.part > 0 ? 1 : at.plane - 3);
    return (float4)(before >= 0 ? ((global const float *)field)[4 * before + 3] : 0,
                    field[at.index].s012);
#else
    return at.index >= at.plane ? field[at.index - at.plane] : 0;
#endif
}

inline Part forward(global const Part *field, Site at, int axis) {
    const int step =
        axis == 0 ? (at.x < at.size.x - 1) * PARTS : (at.y < at.size.y - 1) * at.size.x * PARTS;
    return unless_last(
        (axis == 2 ? next_slices(field, at) : field[at.index + step]) - field[at.index], at, axis);
}

// The negative transpose of `forward`.
inline Part backward(global const Part *field, Site at, int axis) {
    const Part here = unless_last(field[at.index], at, axis);
    if (axis == 2) {
        return here - (at.slice < (float)at.size.z ? previous_slices(field, at) : 0);
    }
    return here - ((axis == 0 ? at.x : at.y) > 0
                       ? field[at.index - (axis == 0 ? 1 : at.size.x) * PARTS]
                       : 0);
}

// The diagonal entries of a symmetric field come first, then (0, 1), (0, 2) and (1, 2).
inline int pair_index(int i, int j) {
    return i == j ? i : AXES + i + j - 1;
}

inline Part symmetric_difference(global const Part *w, Site at, int i, int j) {
    const Part one = backward(w + i * at.count, at, j);
    return i == j ? one : M_SQRT1_2_F * (one + backward(w + j * at.count, at, i));
}

// The length that the penalty takes of a vector.
inline Part length_of(const Part *components, int count, int isotropic) {
    Part sum = 0;
#pragma unroll
    for (int k = 0; k < count; k++) {
        sum += isotropic ? components[k] * components[k] : fabs(components[k]);
    }
    return isotropic ? sqrt(sum) : sum;
}

// Steps a dual field along `ascent`, and pulls it back into its ball or box.
inline void ascend(global Part *dual, Site at, Part *ascent, int count, float step, float radius,
                   int isotropic) {
#pragma unroll
    for (int k = 0; k < count; k++) {
        ascent[k] = dual[k * at.count + at.index] + step * ascent[k];
    }
    const Part length = length_of(ascent, count, true),
               shrink = length > radius ? radius / length : 1;
#pragma unroll
    for (int k = 0; k < count; k++) {
        const Part boxed = ascent[k] > radius ? radius : ascent[k] < -radius ? -radius : ascent[k];
        dual[k * at.count + at.index] = isotropic ? ascent[k] * shrink : boxed;
    }
}

// The estimate that goes with the present duals. The first pass of an iteration also relaxes the
// iterate towards the last estimate, and turns `target` from the data term's gradient into the
// point that a step down it reaches. `steps` scales x's step by element, or is null.
LINES_KERNEL primal(global Part *restrict estimate, global Part *restrict iterate,
                    global Part *restrict target, global const Part *restrict steps,
                    global const Part *restrict p, global Part *restrict w_estimate,
                    global Part *restrict w_iterate, global const Part *restrict s,
                    global const Part *restrict active, float2 step, float relaxation, int is_first,
                    int nonnegative, int4 size, int plane) {
    const Item item = item_in(plane);
    if (!item.exists) {
        return;
    }
    const Site at = site_of(item, size, plane);
    const long i = at.index;
    const Part own_step = steps ? step.x * steps[i] : step.x, moves = active[item.slices];
    Part x = target[i];
    if (is_first) {
        const Part relaxed = iterate[i] + relaxation * (estimate[i] - iterate[i]);
        iterate[i] = relaxed;
        target[i] = x = relaxed - own_step * x;
    }
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        x += own_step * backward(p + axis * at.count, at, axis);
    }
    x = nonnegative ? (x < 0 ? 0 : x) : x;
    // The old estimate is read only where some lane must keep it.
    estimate[i] = dot(moves, (Part)1) == sizeof(Part) / sizeof(float) ? x
                  : moves == 0                                        ? estimate[i]
                                                                      : x;
#if SECOND_ORDER
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        const long k = axis * at.count + i;
        Part w = w_iterate[k], push = p[k];
        if (is_first) {
            w_iterate[k] = w += relaxation * (w_estimate[k] - w);
        }
#pragma unroll
        for (int other = 0; other < AXES; other++) {
            push += (other == axis ? 1 : M_SQRT1_2_F) *
                    forward(s + pair_index(axis, other) * at.count, at, other);
        }
        w_estimate[k] = w + step.y * push;
    }
#endif
}

// Steps the duals, and gives the penalty of the estimate without its weight.
inline Part step_duals(global Part *p, global Part *s, global const Part *estimate,
                       global const Part *w, Site at, float2 step, float weight, float ratio,
                       int isotropic) {
    Part first[AXES];
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        first[axis] =
            forward(estimate, at, axis) - (SECOND_ORDER ? w[axis * at.count + at.index] : 0);
    }
    Part penalty = length_of(first, AXES, isotropic);
    ascend(p, at, first, AXES, step.x, weight, isotropic);
#if SECOND_ORDER
    Part second[PAIRS];
#pragma unroll
    for (int i = 0; i < AXES; i++) {
#pragma unroll
        for (int j = 0; j <= i; j++) {
            second[pair_index(i, j)] = symmetric_difference(w, at, i, j);
        }
    }
    penalty += ratio * length_of(second, PAIRS, isotropic);
    ascend(s, at, second, PAIRS, step.y, ratio * weight, isotropic);
#endif
    return penalty;
}

LINES_KERNEL dual(global Part *restrict p, global Part *restrict s,
                  global const Part *restrict estimate, global const Part *restrict w, float2 step,
                  float weight, float ratio, int isotropic, int4 size, int plane) {
    const Item item = item_in(plane);
    if (item.exists) {
        step_duals(p, s, estimate, w, site_of(item, size, plane), step, weight, ratio, isotropic);
    }
}

// The last pass of an iteration: also sums the penalty, the change and the size.
LINES_KERNEL dual_and_measure(global Part *restrict p, global Part *restrict s,
                              global const Part *restrict estimate, global const Part *restrict w,
                              float2 step, float weight, float ratio, int isotropic, int4 size,
                              int plane, global const Part *restrict iterate, global Part *sums) {
    local Part scratch[3 * LINE_ITEMS];
    const Item item = item_in(plane);
    Part values[3] = {0, 0, 0};
    if (item.exists) {
        const Part x = estimate[item.index], change = x - iterate[item.index];
        values[0] = step_duals(p, s, estimate, w, site_of(item, size, plane), step, weight, ratio,
                               isotropic);
        values[1] = change * change;
        values[2] = x * x;
    }
    add_to_sums(sums, scratch, 3, values);
}
