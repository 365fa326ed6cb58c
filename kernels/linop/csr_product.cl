// A CSR matrix times interleaved vectors. TEAM items share a row, and ITEMS make a work-group.
// With `magnitudes` it gives the sums of the rows' absolute values instead.

#include "linop/lanes.cl"
#include "sparse/csr.cl"

// Every `step`th element from `at` on; four at a time, to keep loads in flight.
inline Lanes partial_product(Csr csr, global const Lanes *restrict vector, uint at, uint end,
                             uint step, int magnitudes) {
    Lanes sum = 0, other = 0;
    for (; !magnitudes && at + 3 * step < end; at += 4 * step) {
        int columns[4];
        float values[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            columns[k] = csr.indices[at + k * step];
            values[k] = csr.data[at + k * step];
        }
        sum += values[0] * vector[columns[0]] + values[1] * vector[columns[1]];
        other += values[2] * vector[columns[2]] + values[3] * vector[columns[3]];
    }
    for (; at < end; at += step) {
        sum += magnitudes ? (Lanes)fabs(csr.data[at]) : csr.data[at] * vector[csr.indices[at]];
    }
    return sum + other;
}

#if ITEMS == 1

#define ROWS 64 // for an item on a CPU; mirrors lib/linop/matrix.c

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
multiply(global Lanes *restrict out, global const Lanes *restrict vector, global int *buffer,
         int4 shape, int magnitudes, float gain) {
    const Csr csr = csr_in(buffer, shape);
    const long first = get_global_id(0) * ROWS, group = get_global_id(1);
    for (long row = first; row < min(first + ROWS, (long)csr.rows); row++) {
        out[group * csr.rows + row] =
            gain * partial_product(csr, vector + group * csr.columns, csr.indptr[row],
                                   csr.indptr[row + 1], 1, magnitudes);
    }
}

#else

// Leaves the sum of each `team` neighbouring values in the first of them.
inline void add_up(local Lanes *sums, int team) {
    const int item = get_local_id(0);
    for (int members = team; members > 1; members = max(members / 8, 1)) {
        const int takers = max(members / 8, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item % team < takers) {
            Lanes sum = 0;
            for (int k = 0; k < members; k += takers) {
                sum += sums[item + k];
            }
            sums[item] = sum;
        }
    }
}

// A very long row would hold up its team, so the whole work-group takes such rows afterwards.
#define LONG_ROW (TEAM * 256)

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
multiply(global Lanes *restrict out, global const Lanes *restrict vector, global int *buffer,
         int4 shape, int magnitudes, float gain) {
    local Lanes sums[ITEMS];
    local int long_rows[ITEMS / TEAM], long_count;
    const Csr csr = csr_in(buffer, shape);
    const int item = get_local_id(0), member = item % TEAM;
    const long row = get_global_id(0) / TEAM;
    const int2 span = row < csr.rows ? (int2)(csr.indptr[row], csr.indptr[row + 1]) : 0;
    const bool is_long = span.y - span.x > LONG_ROW;
    out += get_global_id(1) * csr.rows;
    vector += get_global_id(1) * csr.columns;
    if (item == 0) {
        long_count = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_long && member == 0) {
        long_rows[atomic_inc(&long_count)] = row;
    }
    sums[item] =
        partial_product(csr, vector, (uint)span.x + member, is_long ? 0 : span.y, TEAM, magnitudes);
    add_up(sums, TEAM);
    if (member == 0 && row < csr.rows && !is_long) {
        out[row] = gain * sums[item];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < long_count; k++) {
        const int taken = long_rows[k];
        sums[item] = partial_product(csr, vector, (uint)csr.indptr[taken] + item,
                                     csr.indptr[taken + 1], ITEMS, magnitudes);
        add_up(sums, ITEMS);
        if (item == 0) {
            out[taken] = gain * sums[0];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#endif
