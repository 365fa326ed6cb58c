// Counts the elements of a plain array whose keys are from `low` to `high`. GROUP_X items make a
// group, which counts in local memory first.

#include "device/keys.cl"

#define MOST_BINS 4096 // mirrors lib/measure/histogram.h

// Without `firsts`, a bin has 2^shift keys. With `firsts`, bin k begins at the key firsts[k], and
// (value - origin) * scale is a first guess at k.
inline int bin_of(int key, float value, int low, int shift, global const int *firsts, int bins,
                  float origin, float scale) {
    if (!firsts) {
        return ((uint)key - (uint)low) >> shift;
    }
    const float guess = (value - origin) * scale;
    int bin = guess > 0 ? (guess < bins - 1 ? (int)guess : bins - 1) : 0;
    while (key < firsts[bin]) {
        bin--;
    }
    while (bin < bins - 1 && key >= firsts[bin + 1]) {
        bin++;
    }
    return bin;
}

INLINED void count_run(local uint *own, Inputs run, int lanes, int low, int high, int shift,
                       global const int *firsts, int bins, float origin, float scale) {
    const inputsLanes loaded = {run};
    const intsLanes keys = {keys_of(loaded.all)};
    const intsLanes wanted = {(keys.all >= low) & (keys.all <= high) & (lane_numbers() < lanes)};
    if (ANY(wanted.all)) {
        EACH(lane, WIDTH) {
            if (wanted.each[lane]) {
                local uint *count = own + bin_of(keys.each[lane], loaded.each[lane], low, shift,
                                                 firsts, bins, origin, scale);
                GROUP_X > 1 ? atomic_inc(count) : ++*count;
            }
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_X, 1, 1))) void
count(global uint *counts, global const Inputs *restrict values, long first, long end, long span,
      int low, int high, int shift, global const int *restrict firsts, int bins, float origin,
      float scale) {
    local uint own[MOST_BINS];
    for (int bin = get_local_id(0); bin < bins; bin += GROUP_X) {
        own[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    first += get_group_id(0) * span;
    const int length = min(span, end - first);
    values += first / WIDTH;
    int run = get_local_id(0);
    for (; run < length / WIDTH; run += GROUP_X) {
        count_run(own, values[run], WIDTH, low, high, shift, firsts, bins, origin, scale);
    }
    const int left = length - run * WIDTH;
    if (left > 0) {
        count_run(own, load_last_inputs((global const Input *)(values + run), left), left, low,
                  high, shift, firsts, bins, origin, scale);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < bins; bin += GROUP_X) {
        if (own[bin]) {
            atomic_add(counts + bin, own[bin]);
        }
    }
}
