// Interleaved arrays: [group][y][x][LANES], where the lanes of a group are neighbouring slices.
// In a parallel beam they share one geometry, so a position found once serves them all.
// LANES is 16, or 1 for a few slices.

#if LANES == 16
typedef float16 Lanes;
#else
typedef float Lanes;
#endif

typedef union {
    Lanes all;
    float each[LANES];
} LaneValues;
