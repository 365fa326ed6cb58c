// The kernels' own layout, with slices innermost: [group][y][x][lane] (see kernels/linop/lanes.cl).
#pragma once

#include "lib/device/tensor.h"

#define FULL_LANES 16
#define BLOCK_GROUPS 4 // the groups that the matrix units process together

// How some slices are packed. Lanes past the last slice hold zeros.
typedef struct {
    int64_t slices, groups;
    int lanes;
    bool in_halves; // the projector rounds its inputs to half precision, and uses the matrix units
} Packing;

// A packing with one slice in each group.
static inline Packing packing_unmixed(int64_t slices) {
    return (Packing){slices, slices, .lanes = 1};
}

// The number of slices, including the lanes that pad the last group.
static inline int64_t packing_planes(Packing packing) {
    return packing.groups * packing.lanes;
}

// The fastest packing in which the slices of each group share one centre. NULL `centers` means that
// all centres are equal, which gives the packing that takes the most memory.
Packing packing_for(const Device *device, int64_t slices, const double *centers);
// Like packing_for, in half precision if that is wanted and the device and the slices allow it.
Packing packing_for_projector(const Device *device, int64_t slices, const double *centers,
                              bool wants_halves);
// Slices are processed fastest in multiples of this number.
int64_t packing_granule(bool in_halves);
int64_t packed_bytes(Packing packing, int64_t elements_per_slice);
// Compiler options: LANES, then `more`.
ShortText packing_options(Packing packing, const char *more);

// `slices` is (slice, y, x), of any real type.
bool interleave(Buffer *packed, Packing packing, const Tensor *slices, Error *error);

// What deinterleave does to the values.
typedef struct {
    double scale;
    bool masked;    // zero outside the inscribed circle
    int64_t margin; // So many pixels are cut from each side.
} Finish;

bool deinterleave(const Tensor *slices, const Buffer *packed, Packing packing, Finish finish,
                  Error *error);
