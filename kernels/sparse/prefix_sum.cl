// Exclusive prefix sums. An item takes a run of RUN counts; the runs' totals are summed by the same
// kernels, one level up. Sums saturate, so that the host can tell an overflow from the total.

#include "device/common.cl"

#define RUN 32 // mirrors lib/sparse/prefix_sum.c

LINES_KERNEL total_runs(global uint *restrict totals, global const uint *restrict counts,
                        long count) {
    const long first = get_global_id(0) * RUN;
    uint total = 0;
    for (long i = first; i < min(first + RUN, count); i++) {
        total = add_sat(total, counts[i]);
    }
    if (first < count) {
        totals[get_global_id(0)] = total;
    }
}

// `starts` is null for a single run.
LINES_KERNEL sum_runs(global uint *restrict counts, global const uint *restrict starts,
                      long count) {
    const long first = get_global_id(0) * RUN;
    uint sum = starts && first < count ? starts[get_global_id(0)] : 0;
    for (long i = first; i < min(first + RUN, count); i++) {
        const uint next = add_sat(sum, counts[i]);
        counts[i] = sum;
        sum = next;
    }
}
