// Indexing for kernels that give each element a work-item.

// A strided array of three axes: their strides and its offset, in elements. See ARG_TENSOR.
typedef long4 Strides;

inline long offset_of(Strides strides, long i, long j, long k) {
    return strides.s3 + i * strides.s0 + j * strides.s1 + k * strides.s2;
}

#define LINE_ITEMS 128 // mirrors lib/device/launch.c
#define LINES_KERNEL kernel __attribute__((reqd_work_group_size(LINE_ITEMS, 1, 1))) void

// The work-group's index, computed from the global id so that it is right in a split launch.
// Subtracting the local id lets a CPU's compiler see that all items get the same value.
inline uint group_in_lines(void) {
    return (get_global_id(0) - get_local_id(0)) / LINE_ITEMS;
}

// A work-item's element in a launch from launch_lines; x may be past the line's end. The grid has
// one axis because GPUs limit the others to 65535 groups.
typedef struct {
    uint line;
    int x;
} Place;

inline Place place_in_lines(int width) {
    uint groups_per_line = (width + LINE_ITEMS - 1) / LINE_ITEMS, group = group_in_lines();
    Place place = {group / groups_per_line, group % groups_per_line * LINE_ITEMS + get_local_id(0)};
    return place;
}
