// Total variation and its second-order generalisation, for either layout of differences_*.cl.
//
//   TV:   weight * |grad x|
//   TGV:  weight * (|grad x - w| + ratio * |E w|), least over the slopes w
//
// grad takes forward differences, zero at the last index. E w is the symmetric part of w's
// backward differences, with its off-diagonal entries times sqrt(2), so that its length is the
// Frobenius norm. AXES is 2, or 3 where slices are coupled; a field's components follow each other
// in its buffer. `p` is dual to the first term and `s` to the second.

#include "device/inlined.cl"

#define PAIRS (AXES * (AXES + 1) / 2)

// The diagonal entries of a symmetric field come first, then (0, 1), (0, 2) and (1, 2).
INLINED int pair_index(int i, int j) {
    return i == j ? i : AXES + i + j - 1;
}

INLINED Part symmetric_difference(global const Part *w, Site at, int i, int j) {
    const Part one = backward(w + i * at.count, at, j);
    return i == j ? one : M_SQRT1_2_F * (one + backward(w + j * at.count, at, i));
}

INLINED Part divergence_at(global const Part *p, Site at) {
    Part sum = 0;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        sum += backward(p + axis * at.count, at, axis);
    }
    return sum;
}

// One component of the negative transpose of E.
INLINED Part symmetric_divergence(global const Part *s, Site at, int axis) {
    Part sum = 0;
#pragma unroll
    for (int other = 0; other < AXES; other++) {
        sum += (other == axis ? 1 : M_SQRT1_2_F) *
               forward(s + pair_index(axis, other) * at.count, at, other);
    }
    return sum;
}

// The length that the penalty takes of a vector.
INLINED Part length_of(const Part *components, int count, int isotropic) {
    Part sum = 0;
#pragma unroll
    for (int k = 0; k < PAIRS && k < count; k++) {
        sum += isotropic ? components[k] * components[k] : fabs(components[k]);
    }
    return isotropic ? sqrt(sum) : sum;
}

// Steps a dual field along `ascent`, and projects the field onto its ball or box.
INLINED void ascend(global Part *dual, global const Part *old, Site at, Part *ascent, int count,
                    Part step, Part radius, int isotropic) {
#pragma unroll
    for (int k = 0; k < PAIRS && k < count; k++) {
        ascent[k] = old[k * at.count + at.index] + step * ascent[k];
    }
    const Part length = length_of(ascent, count, true),
               shrink = length > radius ? radius / length : 1;
#pragma unroll
    for (int k = 0; k < PAIRS && k < count; k++) {
        const Part boxed = ascent[k] > radius ? radius : ascent[k] < -radius ? -radius : ascent[k];
        dual[k * at.count + at.index] = isotropic ? ascent[k] * shrink : boxed;
    }
}

// Steps the duals, and gives the penalty of the estimate without its weight.
INLINED Part step_duals(global Part *p, global Part *s, global const Part *estimate,
                        global const Part *w, Site at, Part p_step, Part s_step, Part weight,
                        float ratio, int isotropic) {
    Part first[AXES];
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        first[axis] =
            forward(estimate, at, axis) - (SECOND_ORDER ? w[axis * at.count + at.index] : 0);
    }
    Part penalty = length_of(first, AXES, isotropic);
    ascend(p, p, at, first, AXES, p_step, weight, isotropic);
#if SECOND_ORDER
    Part second[PAIRS];
#pragma unroll
    for (int i = 0; i < AXES; i++) {
#pragma unroll
        for (int j = 0; j < AXES; j++) {
            if (j <= i) {
                second[pair_index(i, j)] = symmetric_difference(w, at, i, j);
            }
        }
    }
    penalty += ratio * length_of(second, PAIRS, isotropic);
    ascend(s, s, at, second, PAIRS, s_step, ratio * weight, isotropic);
#endif
    return penalty;
}
