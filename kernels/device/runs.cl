// For kernels whose items each take a run of WIDTH neighbours along x, and ROWS such runs along y.
// A run is a CPU's vector, and one or four elements on a GPU. See lib/device/runs.h.

#include "device/inlined.cl"

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

#if WIDTH == 1
#define RUN_OF(type) type
#define ANY(truths) (truths)
#else
#define RUN_OF(type) JOIN(type, WIDTH)
#define ANY(truths) any(truths)
#endif
#define CONVERT(type, run) JOIN(convert_, RUN_OF(type))(run)
#define REINTERPRET(type, run) JOIN(as_, RUN_OF(type))(run)

typedef RUN_OF(float) Floats;
typedef RUN_OF(int) Ints;

// float64 where the device has it.
#if HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define Wide double
#else
#define Wide float
#endif

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// Declares, for runs of `type`: the union NameLanes, load_Name from any address, load_last_Name of
// an array's last `count` elements, and store_Name of the first `count` lanes. A GPU moves a run in
// one instruction only if the compiler knows that the run is aligned.
#define DECLARE_RUNS(Name, type)                                                                   \
    typedef RUN_OF(type) Name##Loose __attribute__((aligned(sizeof(type))));                       \
    typedef union {                                                                                \
        RUN_OF(type) all;                                                                          \
        type each[WIDTH];                                                                          \
    } Name##Lanes;                                                                                 \
    inline RUN_OF(type) load_##Name(global const type *from) {                                     \
        return *(global const Name##Loose *)from;                                                  \
    }                                                                                              \
    inline RUN_OF(type) load_last_##Name(global const type *from, int count) {                     \
        Name##Lanes lanes;                                                                         \
        EACH(lane, WIDTH) {                                                                        \
            lanes.each[lane] = from[min(lane, count - 1)];                                         \
        }                                                                                          \
        return lanes.all;                                                                          \
    }                                                                                              \
    inline void store_##Name(global type *to, RUN_OF(type) run, int count) {                       \
        if (count >= WIDTH) {                                                                      \
            *(global Name##Loose *)to = run;                                                       \
        } else {                                                                                   \
            const Name##Lanes lanes = {run};                                                       \
            for (int lane = 0; lane < count; lane++) {                                             \
                to[lane] = lanes.each[lane];                                                       \
            }                                                                                      \
        }                                                                                          \
    }

DECLARE_RUNS(floats, float)
DECLARE_RUNS(ints, int)

inline Ints lane_numbers(void) {
    intsLanes numbers;
    EACH(lane, WIDTH) {
        numbers.each[lane] = lane;
    }
    return numbers.all;
}

inline float sum_of_lanes(Floats run) {
    const floatsLanes lanes = {run};
    float sum = 0;
    EACH(lane, WIDTH) {
        sum += lanes.each[lane];
    }
    return sum;
}

#define GROUP_ITEMS 128 // mirrors lib/device/runs.c
#define GROUP_Y ((GROUP_ITEMS + GROUP_X - 1) / GROUP_X)
#define RUNS_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void

// The first element of an item, in a launch from launch_runs. `size` is nx, ny, nz.
typedef struct {
    int x, y, z;
    bool exists;
} Spot;

inline Spot spot_in(int4 size) {
    const uint across = (size.x + GROUP_X * WIDTH - 1) / (GROUP_X * WIDTH);
    const uint down = (size.y + GROUP_Y * ROWS - 1) / (GROUP_Y * ROWS);
    const uint group = (get_global_id(0) - get_local_id(0)) / GROUP_ITEMS, line = group / across,
               item = get_local_id(0);
    Spot spot = {(group % across * GROUP_X + item % GROUP_X) * WIDTH,
                 (line % down * GROUP_Y + item / GROUP_X) * ROWS, line / down};
    spot.exists = spot.x < size.x && spot.y < size.y;
    return spot;
}

inline long index_in(int4 size, int z, int y, int x) {
    return ((long)z * size.y + y) * size.x + x;
}
