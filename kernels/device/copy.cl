// Copies between two strided layouts of up to eight axes.

#include "device/common.cl"

typedef union {
    long8 all;
    long each[8];
} Axes;

LINES_KERNEL copy(global Input *to, long to_offset, long8 to_strides, global const Input *from,
                  long from_offset, long8 from_strides, long8 dims) {
    const Axes lengths = {dims}, to_steps = {to_strides}, from_steps = {from_strides};
    const uint groups_per_line = (dims.s7 + LINE_ITEMS - 1) / LINE_ITEMS;
    const long x = (long)(group_in_lines() % groups_per_line) * LINE_ITEMS + get_local_id(0);
    uint line = group_in_lines() / groups_per_line;
#pragma unroll
    for (int axis = 6; axis >= 0; axis--) {
        if (line > 0) {
            uint index = line % (uint)lengths.each[axis];
            line /= (uint)lengths.each[axis];
            to_offset += index * to_steps.each[axis];
            from_offset += index * from_steps.each[axis];
        }
    }
    if (x < dims.s7) {
        to[to_offset + x * to_strides.s7] = from[from_offset + x * from_strides.s7];
    }
}
