// For elementwise kernels on interleaved arrays. An item takes a Part: four lanes of one pixel, or
// its only lane. The launch has a line of `plane` parts for each group of slices.

#include "device/common.cl"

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

typedef Part Sum;

#include "solve/sums.cl"
