// Selects keys by rank from a window of a padded image of keys, for a run of windows at once.

#include "device/keys.cl"

#define EACH_IN_WINDOW(keys)                                                                       \
    for (int z = 0; z < taps.z; z++)                                                               \
        for (int y = 0; y < taps.y; y++)                                                           \
            for (int x = 0; x < taps.x; x++)                                                       \
                if (keys = load_ints(corner + index_in(padded, z, y, x)), true)

// Bisects the range that holds the wanted key, and moves the new end to a key that occurs. This
// takes about log2(count of keys) passes, never more than 32, and needs no memory.
inline Ints select_rank(global const int *corner, int4 padded, int4 taps, int rank) {
    Ints keys, low = INT_MAX, high = INT_MIN;
    EACH_IN_WINDOW(keys) {
        low = min(low, keys);
        high = max(high, keys);
    }
    while (ANY(low < high)) {
        const Ints middle = (low & high) + ((low ^ high) >> 1);
        Ints count = 0, below = low, above = high;
        EACH_IN_WINDOW(keys) {
            count += keys <= middle ? (Ints)1 : 0;
            below = max(below, keys <= middle ? keys : low);
            above = min(above, keys <= middle ? high : keys);
        }
        high = count > rank ? below : high;
        low = count > rank ? low : above;
    }
    return low;
}
