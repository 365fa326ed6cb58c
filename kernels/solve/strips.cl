// LEVELS passes of variation.cl in one sweep through memory, for slices that are not coupled.
//
// The work moves down a strip of pixels, one row at a time. Each level is one pass. It takes a row
// of duals from the level before, and hands on the row above that, stepped. So nothing between the
// passes goes to memory. Each pass spoils one more pixel at the edges of a strip, and strips
// therefore overlap by LEVELS pixels on all sides.
//
// The including file defines the type Value, of WIDE floats, and how to load and store one.

#define TOTALS 5 // as in sums.cl

// One pixel of a row on its way through the levels. Beyond the slice's edges the duals are zero.
typedef struct {
    Value target; // x after the data term's gradient step
    Value p[2];
#if SECOND_ORDER
    Value w_target[2]; // the slopes' iterate
    Value s[3];        // xx, yy and xy
#endif
} Pixel;

// What a level keeps of the last row that it took.
typedef struct {
    Pixel pixel;
    Value x; // the estimate
#if SECOND_ORDER
    Value w[2]; // the slopes' estimate, in the row before
#endif
} Level;

// What a pixel needs from the level of its neighbour to the right.
typedef struct {
    Value x;
#if SECOND_ORDER
    Value s_xx, s_xy;
#endif
} Right;

typedef struct {
    Value x, w, p, s, weight;
    float ratio, least;
    bool isotropic;
} Steps;

// These are 1 or 0. A forward difference is zero at the last index, and its transpose ignores a
// field's value there.
typedef struct {
    Value exists, has_right;
    float has_below, below_has_below;
} Edges;

// The outcome of the primal step.
typedef struct {
    Value x, w[2], x_below;
    Value gradient[2];
} Estimate;

INLINED Edges edges_in_row(Value is_in_row, Value has_right, int y, int height) {
    const Edges edges = {is_in_row * (float)(y >= 0 && y < height), has_right, y < height - 1,
                         y < height - 2};
    return edges;
}

INLINED Right shown_to_left(const Level *level) {
#if SECOND_ORDER
    const Right right = {level->x, level->pixel.s[0], level->pixel.s[2]};
#else
    const Right right = {level->x};
#endif
    return right;
}

// Steps a dual and projects it onto its ball or box. Returns the length of the ascent.
INLINED Value ascend(Value *dual, const Value *ascent, int count, Value step, Value radius,
                     bool isotropic) {
    Value squares = 0, length = 0;
#pragma unroll
    for (int k = 0; k < 3 && k < count; k++) {
        dual[k] += step * ascent[k];
        squares += dual[k] * dual[k];
        length += isotropic ? ascent[k] * ascent[k] : fabs(ascent[k]);
    }
    const Value ratio = radius * native_rsqrt(squares), shrink = ratio < 1 ? ratio : 1;
#pragma unroll
    for (int k = 0; k < 3 && k < count; k++) {
        const Value boxed = dual[k] > radius ? radius : dual[k] < -radius ? -radius : dual[k];
        dual[k] = isotropic ? dual[k] * shrink : boxed;
    }
    return isotropic ? sqrt(length) : length;
}

// `below` is the pixel of the row that arrives, and `left_p` the dual p[0] to its left.
INLINED Estimate step_primal(const Level *level, const Pixel *below, Value left_p, Right right,
                             Edges edges, const Steps *steps) {
    const Pixel *own = &level->pixel;
    // Without slopes, the duals that must be ignored are zero anyway.
    const Value outflow = SECOND_ORDER
                              ? below->p[0] * edges.has_right + below->p[1] * edges.below_has_below
                              : below->p[0] + below->p[1];
    const Value x_below = below->target + steps->x * (outflow - left_p - own->p[1]);
    Estimate estimate = {level->x, .x_below = x_below < steps->least ? steps->least : x_below};
    estimate.gradient[0] = (right.x - estimate.x) * edges.has_right;
    estimate.gradient[1] = (estimate.x_below - estimate.x) * edges.has_below;
#if SECOND_ORDER
    const Value pull[] = {(right.s_xx - own->s[0]) * edges.has_right +
                              (below->s[2] - own->s[2]) * (M_SQRT1_2_F * edges.has_below),
                          (below->s[1] - own->s[1]) * edges.has_below +
                              (right.s_xy - own->s[2]) * (M_SQRT1_2_F * edges.has_right)};
#pragma unroll
    for (int k = 0; k < 2; k++) {
        estimate.w[k] = (own->w_target[k] + steps->w * (own->p[k] + pull[k])) * edges.exists;
        estimate.gradient[k] -= estimate.w[k];
    }
#endif
    return estimate;
}

// The level keeps `pixel`, which becomes the pixel above it with its duals stepped. `left_w` has
// the estimate of the slopes to the left. Returns the penalty without its weight.
INLINED Value step_dual(Level *level, Pixel *pixel, const Estimate *estimate, const Value *left_w,
                        Edges edges, const Steps *steps) {
    Pixel own = level->pixel;
    Value penalty = ascend(own.p, estimate->gradient, 2, steps->p * edges.exists, steps->weight,
                           steps->isotropic);
#if SECOND_ORDER
    Value across[2], down[2];
#pragma unroll
    for (int k = 0; k < 2; k++) {
        across[k] = estimate->w[k] * edges.has_right - left_w[k];
        down[k] = estimate->w[k] * edges.has_below - level->w[k];
        level->w[k] = estimate->w[k];
    }
    const Value bends[] = {across[0], down[1], M_SQRT1_2_F * (down[0] + across[1])};
    penalty += steps->ratio * ascend(own.s, bends, 3, steps->s * edges.exists,
                                     steps->ratio * steps->weight, steps->isotropic);
#endif
    level->pixel = *pixel;
    level->x = estimate->x_below;
    *pixel = own;
    return penalty;
}

// Strips overlap, so what is written goes to new arrays. The last sweep of an iteration also writes
// the estimate, relaxes the iterate towards it, and sums the penalty, the change and the size.
// `gradient` is the data term's. The other arrays and the steps are those of variation.cl.
#define STRIP_PARAMETERS                                                                           \
    global float *restrict estimates, global const float *restrict iterate,                        \
        global float *restrict new_iterate, global const float *restrict w_iterate,                \
        global float *restrict new_w_iterate, global const float *restrict p,                      \
        global float *restrict new_p, global const float *restrict s,                              \
        global float *restrict new_s, global const float *restrict gradient,                       \
        global const float *restrict active, global const float *restrict lengths,                 \
        global const float *restrict weights, float4 unit_steps, float ratio, float relaxation,    \
        int isotropic, int nonnegative, int is_last, int2 size, int groups, int band_rows,         \
        global float *restrict sums

// `component` floats make one component of a field.
typedef struct {
    global float *estimates, *new_iterate, *new_w_iterate, *new_p, *new_s;
    global const float *iterate, *w_iterate, *p, *s, *gradient;
    long component;
} Fields;

#define GIVEN_FIELDS                                                                               \
    {                                                                                              \
        estimates, new_iterate, new_w_iterate, new_p, new_s, iterate, w_iterate, p, s, gradient,   \
            (long)groups *size.x *size.y *LANES                                                    \
    }

INLINED Steps steps_for(Value length, Value weight, float4 unit_steps, float ratio, int isotropic,
                        int nonnegative) {
    const Steps steps = {unit_steps.s0 * length,
                         unit_steps.s1 * length,
                         unit_steps.s2 / length,
                         unit_steps.s3 / length,
                         weight,
                         ratio,
                         nonnegative ? 0 : -INFINITY,
                         isotropic};
    return steps;
}

// `count` floats from `index` on are in the slice.
INLINED Pixel read_pixel(const Fields *fields, long index, int count, const Steps *steps) {
    Pixel pixel = {load(fields->iterate + index, count) -
                   steps->x * load(fields->gradient + index, count)};
#pragma unroll
    for (int k = 0; k < 3; k++) {
        const long at = k * fields->component + index;
        if (k < 2) {
            pixel.p[k] = load(fields->p + at, count);
        }
#if SECOND_ORDER
        if (k < 2) {
            pixel.w_target[k] = load(fields->w_iterate + at, count);
        }
        pixel.s[k] = load(fields->s + at, count);
#endif
    }
    return pixel;
}

INLINED void write_duals(const Fields *fields, long index, int count, const Pixel *pixel) {
#pragma unroll
    for (int k = 0; k < 3; k++) {
        if (k < 2) {
            store(fields->new_p + k * fields->component + index, count, pixel->p[k]);
        }
#if SECOND_ORDER
        store(fields->new_s + k * fields->component + index, count, pixel->s[k]);
#endif
    }
}

// `x` is the estimate, and `old` the iterate. Adds to the change and the size in `totals`.
INLINED void write_estimate(const Fields *fields, long index, int count, const Pixel *pixel,
                            Value x, const Value *w, Value old, float relaxation, Value *totals) {
    store(fields->estimates + index, count, x);
    store(fields->new_iterate + index, count, old + relaxation * (x - old));
#if SECOND_ORDER
#pragma unroll
    for (int k = 0; k < 2; k++) {
        store(fields->new_w_iterate + k * fields->component + index, count,
              pixel->w_target[k] + relaxation * (w[k] - pixel->w_target[k]));
    }
#endif
    totals[1] += (x - old) * (x - old);
    totals[2] += x * x;
}
