// The Fourier projector's transforms, along any axis of an interleaved array. The padding, the
// cropping and the factors are applied as the points are read or written.
//
// A line of N = A * B points that is too long to hold takes two sweeps through memory. The first
// transforms B sub-lines of A points each, and the second A sub-lines of B points.
//
// Two neighbouring real lines of one slice share a complex transform. Slices never mix.

#include "projector/fft_steps.cl"

// With 16 lanes, a complex element is PARTS times a Complex. With one lane it is two floats, and a
// Value is gathered from WIDE different lines.
#define PARTS (LANES == 1 ? 1 : LANES / WIDE)
#define GATHERED (LANES == 1 ? WIDE : 1)

#define BUNCH (ON_GPU ? 8 : 1)

enum { REAL, COMPLEX, SPECTRUM }; // A spectrum is that of a real line, from frequency 0 up.

// The array that a sweep reads or writes; mirrors Side in lib/projector/fourier_transform.h.
typedef struct {
    long start, per_group, per_line, per_point; // in elements
    int kind, count;
    int origin; // This point is the transform's first. The points before it wrap round.
    int taper;  // This is where the tables have a factor for each point, or 0.
} Side;

// Mirrors Sweep in lib/projector/fourier_transform.c.
typedef struct {
    Side from, to;
    int length, points; // of a whole line and of a sub-line
    int lines, slots;   // A group of slices has so many transforms, each with so many sub-lines.
    int real_lines, columns;
    int shift, mirror; // See HeldLine. Sub-lines that need each other are `mirror` columns apart.
    int is_first, is_inverse;
    int roots, places, phases; // These are places in the tables. Only views have phases.
    int first_group;
} Sweep;

// Mirrors ViewPhase in lib/projector/fourier_plan.c.
typedef struct {
    uint turn;   // of the phase from one frequency to the next, in units of 2^-32
    float angle; // The pixels' footprint is sin(k angle) / (k angle), squared, at frequency k.
} ViewPhase;

// The work of an item.
typedef struct {
    int group, line, sub_line, part;
    bool stores;
} Column;

// Where the two real lines of a transform start, or its complex line, in floats.
typedef struct {
    long starts[2][GATHERED];
    long per_point;
} Lines;

typedef union {
    Value all;
    float each[WIDE];
} Values;

typedef union {
    VECTOR_OF(uint) all;
    uint each[WIDE];
} Turns;

INLINED Column column_at(const Sweep *sweep, uint index) {
    Column column = {.stores = index < sweep->columns};
    index = min(index, (uint)sweep->columns - 1);
    const bool is_mirrored = index & sweep->mirror;
    if (sweep->mirror) {
        index = (index >> 1 & -sweep->mirror) | (index & (sweep->mirror - 1));
    }
    const uint transform = index / PARTS / sweep->slots;
    const uint per_group = (sweep->lines + GATHERED - 1) / GATHERED;
    const int slot = index / PARTS - transform * sweep->slots;
    column.part = index % PARTS;
    column.group = transform / per_group;
    column.line = (transform - column.group * per_group) * GATHERED;
    column.sub_line = is_mirrored && slot > 0 ? sweep->length / sweep->points - slot : slot;
    column.stores = column.stores && !(is_mirrored && column.sub_line == slot);
    return column;
}

// A line past the last repeats the last, and so gives the same values for the same place.
INLINED int line_number(const Sweep *sweep, Column column, int kind, int which, int gathered) {
    const int line = min(column.line + gathered, sweep->lines - 1);
    return kind == COMPLEX ? line : min(2 * line + which, sweep->real_lines - 1);
}

INLINED Lines lines_of(const Sweep *sweep, const Side *side, Column column) {
    const int floats = side->kind == REAL ? 1 : 2;
    Lines lines;
    lines.per_point = side->per_point * floats * LANES;
#pragma unroll
    for (int k = 0; k < 2 * GATHERED; k++) {
        const long element = side->start + column.group * side->per_group +
                             line_number(sweep, column, side->kind, k % 2, k / 2) * side->per_line;
        lines.starts[k % 2][k / 2] = (element * LANES + column.part * WIDE) * floats;
    }
    return lines;
}

INLINED Value load_real(global const float *array, const Lines *lines, int which, int point) {
    array += point * lines->per_point;
#if GATHERED == 1
    return *(global const Value *)(array + lines->starts[which][0]);
#else
    Values values;
#pragma unroll
    for (int k = 0; k < GATHERED; k++) {
        values.each[k] = array[lines->starts[which][k]];
    }
    return values.all;
#endif
}

INLINED void store_real(global float *array, const Lines *lines, int which, int point,
                        Value value) {
    array += point * lines->per_point;
#if GATHERED == 1
    *(global Value *)(array + lines->starts[which][0]) = value;
#else
    const Values values = {value};
#pragma unroll
    for (int k = 0; k < GATHERED; k++) {
        array[lines->starts[which][k]] = values.each[k];
    }
#endif
}

INLINED Complex load_complex(global const float *array, const Lines *lines, int which, int point) {
#if GATHERED == 1
    return *(global const Complex *)(array + point * lines->per_point + lines->starts[which][0]);
#else
    return complex_of(load_real(array, lines, which, point),
                      load_real(array + 1, lines, which, point));
#endif
}

INLINED void store_complex(global float *array, const Lines *lines, int which, int point,
                           Complex z) {
#if GATHERED == 1
    *(global Complex *)(array + point * lines->per_point + lines->starts[which][0]) = z;
#else
    store_real(array, lines, which, point, z.re);
    store_real(array + 1, lines, which, point, z.im);
#endif
}

// What the factors of a spectrum are made from, for both of a transform's views.
typedef struct {
    Turns turns[2];
    Values angles[2];
} Phases;

INLINED Phases phases_of(const Sweep *sweep, Column column, global const float *tables,
                         global const uint *centers) {
    global const ViewPhase *views = (global const ViewPhase *)(tables + sweep->phases);
    centers += (sweep->first_group + column.group) * LANES + column.part * WIDE;
    Phases phases = {0};
#pragma unroll
    for (int k = 0; k < 2 * WIDE; k++) {
        if (sweep->phases) {
            const ViewPhase view =
                views[line_number(sweep, column, SPECTRUM, k % 2, k / 2 % GATHERED)];
            phases.turns[k % 2].each[k / 2] = view.turn + centers[k / 2 % LANES];
            phases.angles[k % 2].each[k / 2] = view.angle;
        }
    }
    return phases;
}

// Taylor's series of sin(a) / a if `odd` is 1, and of cos(a) if it is 0, for a up to 2.4.
INLINED Value sine_series(Value a, int odd) {
    float coefficients[7] = {1};
#pragma unroll
    for (int k = 1; k < 7; k++) {
        coefficients[k] = -coefficients[k - 1] / ((2 * k + odd - 1) * (2 * k + odd));
    }
    Value sum = coefficients[6];
#pragma unroll
    for (int k = 5; k >= 0; k--) {
        sum = sum * (a * a) + coefficients[k];
    }
    return sum;
}

// The factor from a view's spectrum to its sample k. It moves the axis to the origin, and applies
// the interpolation between columns.
INLINED Complex sample_factor(const Phases *phases, int which, int k, float fade) {
    const Value half_angle =
        CONVERT_TO_VALUE(AS_SIGNED(phases->turns[which].all * (uint)k)) * (M_PI_F * 0x1p-32f);
    const Value sine = half_angle * sine_series(half_angle, 1), cosine = sine_series(half_angle, 0);
    const Value footprint = sine_series(phases->angles[which].all * (float)k, 1);
    return scaled(complex_of(cosine * cosine - sine * sine, 2 * sine * cosine),
                  footprint * footprint * fade);
}

// The point of an array at a position in the transform. It is padding if it is not under the count.
INLINED int point_at(const Sweep *sweep, const Side *side, int position) {
    const int point = position + side->origin;
    return point < sweep->length ? point : point - sweep->length;
}

// Exchanging the two parts before and after a transform makes it the inverse.
INLINED Complex directed(const Sweep *sweep, Complex z) {
    return sweep->is_inverse ? complex_of(z.im, z.re) : z;
}

// The spectrum of a + ib at frequency k, or at -k, from those of the real lines a and b.
INLINED Complex join_spectra(const Sweep *sweep, global const float *from, const Lines *lines,
                             const Phases *phases, global const float *tables, int k,
                             bool is_negative) {
    Complex z[2];
#pragma unroll
    for (int which = 0; which < 2; which++) {
        z[which] = load_complex(from, lines, which, k);
        if (sweep->phases) {
            const float fade = tables[sweep->from.taper + k];
            z[which] = times(z[which], conjugate(sample_factor(phases, which, k, fade)));
        }
        z[which] = is_negative ? conjugate(z[which]) : z[which];
    }
    return minus(z[0], times_minus_i(z[1]));
}

INLINED void read_line(HeldLine line, const Sweep *sweep, Column column, global const float *from,
                       global const float *tables, global const uint *centers) {
    const Side *side = &sweep->from;
    const Lines lines = lines_of(sweep, side, column);
    const int first = column.sub_line * (sweep->is_first ? 1 : sweep->points);
    const int step = sweep->is_first ? sweep->length / sweep->points : 1;
    if (side->kind == SPECTRUM) {
        const Phases phases = phases_of(sweep, column, tables, centers);
        // A view's samples reach past the middle, and overlap their mirror images. A row of the
        // grid ends at the middle, which is its own image.
        const int mirrored = sweep->phases ? side->count : side->count - 1;
        FOR_OWN(i, sweep->points, line) {
            const int k = first + i * step, opposite = sweep->length - k;
            Complex z = complex_of(0, 0);
            if (k < side->count) {
                z = join_spectra(sweep, from, &lines, &phases, tables, k, false);
            }
            if (opposite < mirrored) {
                z = plus(z, join_spectra(sweep, from, &lines, &phases, tables, opposite, true));
            }
            POINT(line, i) = directed(sweep, z);
        }
        return;
    }
    // A GPU starts all loads of a bunch before it waits for the first.
    for (int start = line.row; start < sweep->points; start += BUNCH * line.rows) {
        Complex z[BUNCH];
        int points[BUNCH];
#pragma unroll
        for (int k = 0; k < BUNCH; k++) {
            const int i = start + k * line.rows;
            points[k] = i < sweep->points ? point_at(sweep, side, first + i * step) : side->count;
            z[k] = complex_of(0, 0);
        }
        if (side->kind == COMPLEX) {
#pragma unroll
            for (int k = 0; k < BUNCH; k++) {
                if (points[k] < side->count) {
                    z[k] = load_complex(from, &lines, 0, points[k]);
                }
            }
        } else {
#pragma unroll
            for (int k = 0; k < BUNCH; k++) {
                if (points[k] < side->count) {
                    z[k] = complex_of(load_real(from, &lines, 0, points[k]),
                                      load_real(from, &lines, 1, points[k]));
                }
            }
        }
#pragma unroll
        for (int k = 0; k < BUNCH; k++) {
            const int i = start + k * line.rows;
            if (i < sweep->points) {
                const bool is_tapered = side->taper && points[k] < side->count;
                POINT(line, i) =
                    directed(sweep, scaled(z[k], is_tapered ? tables[side->taper + points[k]] : 1));
            }
        }
    }
}

INLINED void write_line(HeldLine line, const Sweep *sweep, Column column, global float *to,
                        global const float *tables, global const uint *centers) {
    const Side *side = &sweep->to;
    const Lines lines = lines_of(sweep, side, column);
    global const float2 *roots = (global const float2 *)(tables + sweep->roots);
    global const int *places = (global const int *)tables + sweep->places;
    const int step = sweep->length / sweep->points;
    if (side->kind == SPECTRUM) {
        const Phases phases = phases_of(sweep, column, tables, centers);
        HeldLine mirror = line;
#if ON_GPU
        mirror.points += get_local_id(0) & sweep->mirror ? -sweep->mirror : sweep->mirror;
#endif
        FOR_OWN(i, (side->count - column.sub_line + step - 1) / step, line) {
            const int k = column.sub_line + i * step;
            const int opposite = k == 0 ? 0 : sweep->points - i - (column.sub_line > 0);
            const Complex z = POINT(line, places[i]);
            const Complex image = conjugate(POINT(mirror, places[opposite]));
#pragma unroll
            for (int which = 0; which < 2; which++) {
                Complex own = scaled(which ? times_minus_i(minus(z, image)) : plus(z, image), 0.5f);
                if (sweep->phases) {
                    own = times(own, sample_factor(&phases, which, k, tables[side->taper + k]));
                }
                store_complex(to, &lines, which, k, own);
            }
        }
        return;
    }
    FOR_OWN(i, sweep->points, line) {
        const int point = point_at(sweep, side, column.sub_line + i * step);
        if (point < side->count) {
            Complex z = POINT(line, places[i]);
            z = sweep->is_first ? times_root(z, roots[column.sub_line * i])
                                : scaled(z, side->taper ? tables[side->taper + point] : 1);
            z = directed(sweep, z);
            if (side->kind == COMPLEX) {

                store_complex(to, &lines, 0, point, z);
            } else {
                store_real(to, &lines, 1, point, z.im);
                store_real(to, &lines, 0, point, z.re);
            }
        }
    }
}

// `centers` has a turn for each slice, which is added to each view's.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
sweep_lines(global float *to, global const float *from, global const float *restrict tables,
            global const uint *restrict centers, Sweep given
#if ON_GPU
            ,
            local Complex *held
#endif
) {
    const Sweep sweep = given;
#if ON_GPU
    const int item = get_local_id(0), own = item & ((1 << sweep.shift) - 1);
    const HeldLine line = {held + own, sweep.shift, item >> sweep.shift, ITEMS >> sweep.shift};
    const Column column = column_at(&sweep, (get_global_id(0) / ITEMS << sweep.shift) + own);
#else
    Complex held[HELD_BYTES / sizeof(Complex)];
    const HeldLine line = {held, .rows = 1};
    const Column column = column_at(&sweep, get_global_id(0));
#endif
    read_line(line, &sweep, column, from, tables, centers);
#if ON_GPU
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); // A line may be written where it was read.
#endif
    transform(line, sweep.points, (global const float2 *)(tables + sweep.roots), sweep.length);
    if (column.stores) {
        write_line(line, &sweep, column, to, tables, centers);
    }
}
