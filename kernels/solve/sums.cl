// The including file defines the type Sum, and PARTS: the number of Sums in one pixel's lanes.

#define TOTALS                                                                                     \
    5 // mirrors Total in lib/solve/tracker.h; each work-group has room for so many channels

// Adds up a value of each item, lane by lane, for lib/solve/tracker.c to finish. All items of the
// work-group must call it, with scratch of LINE_ITEMS sums for each channel.
inline void add_to_sums(global Sum *sums, local Sum *scratch, int channels, const Sum *values) {
    const int item = get_local_id(0);
    for (int channel = 0; channel < channels; channel++) {
        scratch[channel * LINE_ITEMS + item] = values[channel];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < channels * PARTS) {
        const int channel = item / PARTS, part = item % PARTS;
        Sum sum = 0;
        for (int k = part; k < LINE_ITEMS; k += PARTS) {
            sum += scratch[channel * LINE_ITEMS + k];
        }
        sums[((long)group_in_lines() * TOTALS + channel) * PARTS + part] = sum;
    }
}
