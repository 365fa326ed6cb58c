// The median filter. Of an even count it takes the upper middle value, as SciPy does.

#include "image/rank.cl"

#ifdef NX

#define COUNT (NX * NY * NZ)
#define KEPT (COUNT / 2 + 2)

// An even count is made odd by adding a key that is greater than all others.
inline Ints key_at(global const int *corner, int4 padded, int k) {
    return k < COUNT ? load_ints(corner + index_in(padded, k / (NX * NY), k / NX % NY, k % NX))
                     : INT_MAX;
}

inline void order(Ints *low, Ints *high) {
    const Ints least = min(*low, *high);
    *high = max(*low, *high);
    *low = least;
}

// For a small window, in registers. Among more than half of the keys, neither the least nor the
// greatest can be the median. Each step drops both and loads another key, until one key is left.
inline Ints median_at(global const int *corner, int4 padded, int4 taps) {
    Ints keys[KEPT];
    EACH(k, KEPT) {
        keys[k] = key_at(corner, padded, k);
    }
    EACH(round, KEPT - 2) {
        const int last = KEPT - 1 - round;
        EACH(k, KEPT / 2) {
            if (k < last - k) {
                order(keys + k, keys + last - k);
            }
        }
        EACH(k, KEPT / 2 + 1) {
            if (k > 0 && k <= last - k) {
                order(keys, keys + k);
                order(keys + last - k, keys + last);
            }
        }
        keys[0] = key_at(corner, padded, KEPT + round);
    }
    return keys[1];
}

#else

inline Ints median_at(global const int *corner, int4 padded, int4 taps) {
    return select_rank(corner, padded, taps, taps.x * taps.y * taps.z / 2);
}

#endif

RUNS_KERNEL median(global Input *restrict out, global const int *restrict keys, int4 size,
                   int4 padded, int4 taps) {
    const Spot at = spot_in(size);
    if (at.exists) {
        store_inputs(out + index_in(size, at.z, at.y, at.x),
                     values_of(median_at(keys + index_in(padded, at.z, at.y, at.x), padded, taps)),
                     size.x - at.x);
    }
}
