// Values between the elements of a volume, as scipy.ndimage gives them at ORDER 0 or 1. AXES is 2
// or 3. Coordinates are float64 where the device has it, and are summed in SciPy's order, so that
// ties and edges fall as they do there.

#include "device/runs.cl"
#include "image/border.cl"

#pragma OPENCL FP_CONTRACT OFF

#if ORDER == 0
#define Output Input
#else
#define Output float
#endif

#define FARTHEST 0x1p30f
#define CORNERS (ORDER == 0 ? 1 : 1 << AXES)

// The two elements around a coordinate (-1 for the border's constant), and the second's weight.
typedef struct {
    int low, high;
    float share;
} Pair;

// Brings a coordinate from beyond the ends to within an element of them.
inline Wide fold(Wide at, int count, int mode) {
    const bool wraps = mode == WRAP || mode == GRID_WRAP;
    const bool is_of_centres = mode == WRAP || mode == MIRROR;
    if (mode == NEAREST || count == 1) {
        return at < 0 ? 0 : count - 1;
    }
    const Wide length = count - is_of_centres, period = wraps ? length : 2 * length;
    const Wide margin = is_of_centres || wraps ? 0 : 0.5f;
    const Wide phase = at + margin - period * floor((at + margin) / period);
    // SciPy mirrors the first element past the end only after rounding, and wraps to the far end.
    const Wide turn = length + (mode == MIRROR && at > 0 ? 1 : 0);
    return mode == WRAP && phase == 0 && at < 0
               ? length
               : (phase > length && phase >= turn ? period - phase : phase) - margin;
}

// The axis has `count` elements, of which the volume holds `held.y`, starting at `held.x`.
inline Pair locate(Wide at, int count, int2 held, int mode) {
    if (!(at >= 0 && at <= count - 1)) {
        if (mode == CONSTANT || at != at) {
            const Pair outside = {-1, -1, 0};
            return outside;
        }
        at = mode == GRID_CONSTANT ? clamp(at, (Wide)-2, (Wide)count + 1)
                                   : fold(clamp(at, (Wide)-FARTHEST, (Wide)FARTHEST), count, mode);
    }
    const Wide whole = floor(ORDER == 0 ? at + 0.5f : at);
    Pair pair = {whole, 0, ORDER == 0 ? 0 : at - whole};
    pair.high = resolve(pair.low + (pair.share > 0), count, mode);
    pair.low = resolve(pair.low, count, mode);
    pair.low = pair.low < 0 ? -1 : clamp(pair.low - held.x, 0, held.y - 1);
    pair.high = pair.high < 0 ? -1 : clamp(pair.high - held.x, 0, held.y - 1);
    return pair;
}

typedef struct {
    Pair x, y, z;
} Cell;

// `at` is z, y and x. The volume starts at `origin` within a larger volume of the size `whole`.
inline Cell cell_at(const Wide *at, int4 size, int4 whole, int4 origin, int mode) {
    Cell cell = {locate(at[2], whole.x, (int2)(0, size.x), mode),
                 locate(at[1], whole.y, (int2)(origin.y, size.y), mode)};
    if (AXES == 3) {
        cell.z = locate(at[0], whole.z, (int2)(origin.z, size.z), mode);
    }
    return cell;
}

// The index of a cell's corner in the volume, or -1 for the border's constant.
inline long corner_index(Cell cell, int corner, int4 size) {
    const int x = corner & 1 ? cell.x.high : cell.x.low, y = corner & 2 ? cell.y.high : cell.y.low;
    const int z = corner & 4 ? cell.z.high : cell.z.low;
    return (x | y | z) < 0 ? -1 : index_in(size, z, y, x);
}

inline float corner_weight(Cell cell, int corner) {
    return (corner & 1 ? cell.x.share : 1 - cell.x.share) *
           (corner & 2 ? cell.y.share : 1 - cell.y.share) *
           (corner & 4 ? cell.z.share : 1 - cell.z.share);
}

inline Output value_anywhere(Wide z, Wide y, Wide x, global const Input *in, int4 size, int4 whole,
                             int4 origin, int mode, float constant_value) {
    const Wide at[] = {z, y, x};
    const Cell cell = cell_at(at, size, whole, origin, mode);
    float sum = 0;
    EACH(corner, CORNERS) {
        const long index = corner_index(cell, corner, size);
        const Output value = index < 0 ? (Output)constant_value : (Output)in[index];
        if (ORDER == 0) {
            return value;
        }
        const float weight = corner_weight(cell, corner);
        sum = weight > 0 ? fma(weight, (float)value, sum) : sum;
    }
    return sum;
}

// Interpolates in the cell whose first corner is `first`, ignoring borders. `shares` are z, y, x.
INLINED float blend(global const Input *first, int4 size, const float *shares) {
    float values[1 << AXES];
    EACH(corner, 1 << AXES) {
        values[corner] = first[index_in(size, corner >> 2, corner >> 1 & 1, corner & 1)];
    }
    EACH(k, AXES) {
        EACH(pair, 1 << (AXES - 1 - k)) {
            values[pair] =
                fma(shares[2 - k], values[2 * pair + 1], (1 - shares[2 - k]) * values[2 * pair]);
        }
    }
    return values[0];
}

#define LONGEST_STEP 8 // the longest step that float32 follows closely enough

// The fast path for `count` points that start at `at` and advance by `steps` in float32. Returns
// false if any of their cells lies outside the volume, or if a NaN was read, even with no weight.
INLINED bool blend_held(float *values, int count, const Wide *at, const float *steps,
                        global const Input *in, int4 size, int4 origin) {
    const int firsts[] = {origin.z, origin.y, 0}, counts[] = {size.z, size.y, size.x};
    int lows[3] = {0};
    float starts[3];
    bool is_held = ORDER == 1;
    EACH(k, AXES) {
        const int axis = 2 - k;
        const Wide within = at[axis] - firsts[axis];
        is_held = is_held && within >= 0 && within < counts[axis] - 1;
        lows[axis] = is_held ? (int)within : 0;
        starts[axis] = within - lows[axis];
        const float end = fma((float)(count - 1), steps[axis], starts[axis]);
        is_held = is_held && fabs(steps[axis]) <= LONGEST_STEP && end >= -lows[axis] &&
                  fmax(end, starts[axis]) < counts[axis] - 1 - lows[axis];
    }
    if (!is_held) {
        return false;
    }
    in += index_in(size, lows[0], lows[1], lows[2]);
    EACH(point, count) {
        int moves[3] = {0};
        float shares[3];
        EACH(k, AXES) {
            const float place = fma((float)point, steps[2 - k], starts[2 - k]);
            moves[2 - k] = convert_int_rtn(place);
            shares[2 - k] = place - moves[2 - k];
        }
        values[point] = blend(in + index_in(size, moves[0], moves[1], moves[2]), size, shares);
        is_held = is_held && values[point] == values[point];
    }
    return is_held;
}

INLINED Output value_at(const Wide *at, global const Input *in, int4 size, int4 whole, int4 origin,
                        int mode, float constant_value) {
    const float still[] = {0, 0, 0};
    float value;
    if (mode == CONSTANT && !(at[0] >= 0 && at[0] <= whole.z - 1 && at[1] >= 0 &&
                              at[1] <= whole.y - 1 && at[2] >= 0 && at[2] <= whole.x - 1)) {
        return constant_value;
    }
    return blend_held(&value, 1, at, still, in, size, origin)
               ? (Output)value
               : value_anywhere(at[0], at[1], at[2], in, size, whole, origin, mode, constant_value);
}

// `map` is (offset + matrix * (index + inset)) - inset, as rows of the matrix and the offset.
INLINED void map_point(Wide *at, constant Wide *map, int z, int y, int x) {
    const Wide inset = map[12], index[] = {z + inset, y + inset, x + inset};
    EACH(axis, 3) {
        at[axis] = map[4 * axis + 3] + index[0] * map[4 * axis] + index[1] * map[4 * axis + 1] +
                   index[2] * map[4 * axis + 2] - inset;
    }
}

// `down` is the matrix's column for y.
RUNS_KERNEL affine(global Output *restrict out, global const Input *restrict in, int4 size,
                   int4 whole, int4 origin, int mode, float constant_value, int4 out_size,
                   constant Wide *map, int4 out_origin, float4 down) {
    const Spot spot = spot_in(out_size);
    if (!spot.exists) {
        return;
    }
    const int z = spot.z + out_origin.z, y = spot.y + out_origin.y,
              rows = min(out_size.y - spot.y, ROWS);
    const float steps[] = {down.s0, down.s1, down.s2};
    float values[ROWS];
    Wide at[3];
    out += index_in(out_size, spot.z, spot.y, spot.x);
    map_point(at, map, z, y, spot.x);
    if (rows == ROWS && blend_held(values, ROWS, at, steps, in, size, origin)) {
        EACH(row, ROWS) {
            out[row * out_size.x] = values[row];
        }
        return;
    }
    bool is_beyond = false; // for all rows, and by more than any rounding
    EACH(axis, 3) {
        const float start = at[axis], end = start + (ROWS - 1) * steps[axis];
        const int count = axis == 0 ? whole.z : axis == 1 ? whole.y : whole.x;
        is_beyond = is_beyond || (fabs(steps[axis]) <= LONGEST_STEP &&
                                  (fmax(start, end) < -1 || fmin(start, end) > 1.0001f * count));
    }
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
        Output value = constant_value;
        if (mode != CONSTANT || !is_beyond) {
            map_point(at, map, z, y + row, spot.x);
            value = value_at(at, in, size, whole, origin, mode, constant_value);
        }
        out[row * out_size.x] = value;
    }
}

// The coordinates are (axis, point).
inline void read_point(Wide *at, global const float *coordinates, long point, long count) {
    at[0] = 0;
    EACH(k, AXES) {
        at[3 - AXES + k] = coordinates[k * count + point];
    }
}

RUNS_KERNEL warp(global Output *restrict out, global const Input *restrict in, int4 size, int mode,
                 float constant_value, global const float *restrict coordinates, long count) {
    const long point = get_global_id(0);
    if (point < count) {
        Wide at[3];
        read_point(at, coordinates, point, count);
        out[point] = value_at(at, in, size, size, 0, mode, constant_value);
    }
}

// The transpose of `warp`, into a zeroed volume.
RUNS_KERNEL spread(global int *out, global const Input *restrict values, int4 size, int mode,
                   global const float *restrict coordinates, long count) {
    const long point = get_global_id(0);
    if (point >= count) {
        return;
    }
    Wide at[3];
    read_point(at, coordinates, point, count);
    const Cell cell = cell_at(at, size, size, 0, mode);
    EACH(corner, CORNERS) {
        const long index = corner_index(cell, corner, size);
        const float weight = corner_weight(cell, corner), part = weight * values[point];
        for (int seen = 0, expected = 1; index >= 0 && weight > 0 && seen != expected;) {
            expected = seen;
            seen = atomic_cmpxchg(out + index, expected, as_int(as_float(expected) + part));
        }
    }
}
