// Between dense and CSR, and from CSR to its transpose.

#include "device/common.cl"
#include "sparse/csr.cl"

#define SEGMENT 32 // columns that an item takes; mirrors lib/sparse/convert.c

inline bool is_kept(float value, float threshold) {
    return !(fabs(value) <= threshold); // true of NaN
}

// Counts each segment's elements into `starts` if `buffer` is null, and otherwise stores them.
LINES_KERNEL sparsify(global int *buffer, int4 shape, global uint *starts,
                      global const Input *restrict dense, Strides strides, int first_row,
                      int slab_rows, float threshold) {
    const int segments = (shape.y + SEGMENT - 1L) / SEGMENT;
    const long line = get_global_id(0) / segments, row = first_row + line;
    const int segment = get_global_id(0) % segments, first = segment * SEGMENT;
    if (line >= slab_rows) {
        return;
    }
    const Csr csr = csr_in(buffer, shape);
    uint at = buffer ? starts[row * segments + segment] : 0;
    if (buffer && segment == 0) {
        csr.indptr[row] = at;
    }
    for (int column = first; column - first < min(SEGMENT, shape.y - first); column++) {
        const float value = dense[offset_of(strides, line, column, 0)];
        // The bound holds even if a file changed between the two passes.
        if (buffer && is_kept(value, threshold) && at < csr.count) {
            csr.indices[at] = column;
            csr.data[at] = value;
        }
        at += is_kept(value, threshold);
    }
    if (!buffer) {
        starts[row * segments + segment] = at;
    } else if (row == shape.x - 1 && segment == 0) {
        csr.indptr[shape.x] = csr.count;
    }
}

// Adds the stored elements from `first` to `end` to zeroed dense rows; repeated indices add up.
LINES_KERNEL densify(volatile global int *dense, Strides strides, global int *buffer, int4 shape,
                     int first_row, int first, int end) {
    const Csr csr = csr_in(buffer, shape);
    const long at = first + get_global_id(0);
    if (at >= end) {
        return;
    }
    dense += offset_of(strides, row_of(csr, at) - first_row, csr.indices[at], 0);
    int expected, seen = 0;
    do {
        expected = seen;
        seen = atomic_cmpxchg(dense, expected, as_int(as_float(expected) + csr.data[at]));
    } while (seen != expected);
}

// The transpose is a stable radix sort of the elements' positions by column, so its indices are in
// order and its products come out the same on every run. A null `order` is 0, 1, 2, ...
#define DIGIT_BITS 4 // these two mirror lib/sparse/convert.c
#define SORT_RUN 64

inline int position_at(global const int *order, long index) {
    return order ? order[index] : index;
}

// Counts each run's digits into `starts` if `sorted` is null, and otherwise moves the positions.
LINES_KERNEL sort_by_digit(global int *sorted, global const int *order, global uint *starts,
                           global int *buffer, int4 shape, int shift) {
    const Csr csr = csr_in(buffer, shape);
    const long run = get_global_id(0), runs = (csr.count + SORT_RUN - 1L) / SORT_RUN;
    if (run >= runs) {
        return;
    }
    uint next[1 << DIGIT_BITS];
    for (int digit = 0; digit < 1 << DIGIT_BITS; digit++) {
        next[digit] = sorted ? starts[digit * runs + run] : 0;
    }
    for (long i = run * SORT_RUN; i < min((run + 1) * SORT_RUN, (long)csr.count); i++) {
        const int position = position_at(order, i);
        const uint place = next[csr.indices[position] >> shift & (1 << DIGIT_BITS) - 1]++;
        if (sorted) {
            sorted[place] = position;
        }
    }
    for (int digit = 0; !sorted && digit < 1 << DIGIT_BITS; digit++) {
        starts[digit * runs + run] = next[digit];
    }
}

LINES_KERNEL gather_transpose(global int *out_buffer, int4 out_shape, global int *buffer,
                              int4 shape, global const int *order) {
    const Csr out = csr_in(out_buffer, out_shape), csr = csr_in(buffer, shape);
    const long index = get_global_id(0);
    if (index < csr.count) {
        const int position = position_at(order, index);
        out.indices[index] = row_of(csr, position);
        out.data[index] = csr.data[position];
    }
    if (index <= out.rows) {
        int low = 0;
        for (int high = csr.count; low < high;) {
            const int middle = low + (high - low) / 2;
            if (csr.indices[position_at(order, middle)] < index) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        out.indptr[index] = low;
    }
}
