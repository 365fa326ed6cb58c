// For elementwise kernels on interleaved arrays. An item takes a Part: four lanes of one pixel, or
// its only lane. The launch has a line of parts for each group of slices, or for each cut of one.

#include "device/lines.cl"

#if LANES == 16
typedef float4 Part;
#define PARTS 4
#else
typedef float Part;
#define PARTS 1
#endif

typedef struct {
    bool exists;
    int in_plane; // of the parts of its line
    long index;   // among the lines that are held
    int slices;   // its index in an array that has a value for each slice
} Item;

inline Item item_in(Lines lines) {
    const Place at = place_in_lines(lines.items);
    const uint line = lines.first + at.line;
    Item item = {at.x < lines.items, at.x, (long)(line - lines.first_held) * lines.items + at.x,
                 line / lines.cuts * PARTS + at.x % PARTS};
    return item;
}

typedef Part Sum;

#include "solve/sums.cl"

// Where the sums of a launch's first work-group go.
inline global Part *sums_of(Lines lines, global Part *sums) {
    return sums +
           (long)lines.first * ((lines.items + LINE_ITEMS - 1) / LINE_ITEMS) * TOTALS * PARTS;
}
