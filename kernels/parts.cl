// For elementwise kernels on interleaved arrays. An item takes a Part: four lanes of one pixel, or
// its only lane. The launch has a line of `plane` parts for each group of slices.

#include "common.cl"

#if LANES == 16
typedef float4 Part;
#define PARTS 4
#else
typedef float Part;
#define PARTS 1
#endif

typedef struct {
    bool exists;
    int in_plane; // of the parts of its group
    long index;   // in the whole array
    int slices;   // its index in an array that has a value for each slice
} Item;

inline Item item_in(int plane) {
    const Place at = place_in_lines(plane);
    Item item = {at.x < plane, at.x, (long)at.line * plane + at.x, at.line * PARTS + at.x % PARTS};
    return item;
}

// Adds up a value of each item, lane by lane, for lib/solve/tracker.c to finish. All items of the
// work-group must call it, with scratch of LINE_ITEMS parts for each channel.
inline void add_to_sums(global Part *sums, local Part *scratch, int channels, const Part *values) {
    const int item = get_local_id(0);
    for (int channel = 0; channel < channels; channel++) {
        scratch[channel * LINE_ITEMS + item] = values[channel];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < channels * PARTS) {
        const int channel = item / PARTS, part = item % PARTS;
        Part sum = 0;
        for (int k = part; k < LINE_ITEMS; k += PARTS) {
            sum += scratch[channel * LINE_ITEMS + k];
        }
        sums[(channel * get_num_groups(0) + get_group_id(0)) * PARTS + part] = sum;
    }
}
