// For kernels that launch_paged runs, on arrays of which the device may hold only some lines.

#include "device/common.cl"

// Mirrors Lines in lib/device/paging.c.
typedef struct {
    int items;            // in a line
    int cuts;             // So many lines make one group of slices.
    int first;            // The launch starts with this line.
    int first_held, held; // The arrays hold these lines.
} Lines;
