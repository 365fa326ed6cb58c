// Finds the first index of a value.

#include "device/common.cl"

LINES_KERNEL find(global uint *first, global const float *restrict values, long count,
                  float value) {
    const long index = get_global_id(0);
    if (index < count && values[index] == value && index < *first) {
        atomic_min(first, (uint)index);
    }
}
