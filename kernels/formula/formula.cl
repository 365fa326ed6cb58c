// Evaluates a formula. lib/formula/generate.c defines Output, write_output, EACH_INPUT, TERMS and
// RESULT before this file.

#include "formula/formula_values.cl"

#define MAX_DIMS 8
#define MOST_VARIABLES 8
#define MOST_TERMS 512

// Mirrors lib/formula/run.c.
typedef struct {
    long offset, strides[MAX_DIMS];
} Array;
typedef struct {
    long dims[MAX_DIMS];
    Array arrays[1 + MOST_VARIABLES];
    long literals[MOST_TERMS]; // the buffer ends after those in use
} Table;

// read_TYPE and write_TYPE, for `count` elements of an array from index `at` on.
#define DECLARE_ACCESS(type, Kind, held)                                                           \
    DECLARE_RUNS(type##_run, type)                                                                 \
    inline Kind read_##type(global const type *array, long at, long stride, int count) {           \
        type##_runLanes lanes;                                                                     \
        if (stride == 1 && count == WIDTH) {                                                       \
            lanes.all = WIDTH == 4 && at % 4 == 0 ? ((global const RUN_OF(type) *)array)[at >> 2]  \
                                                  : load_##type##_run(array + at);                 \
        } else if (stride == 0) {                                                                  \
            lanes.all = array[at];                                                                 \
        } else {                                                                                   \
            EACH(lane, WIDTH) {                                                                    \
                lanes.each[lane] = array[at + min(lane, count - 1) * stride];                      \
            }                                                                                      \
        }                                                                                          \
        return CONVERT(held, lanes.all);                                                           \
    }                                                                                              \
    inline void write_##type(global type *array, long at, long stride, int count, Kind value) {    \
        const type##_runLanes lanes = {CONVERT(type, value)};                                      \
        if (stride == 1 && count == WIDTH && WIDTH > 4) {                                          \
            store_##type##_run(array + at, lanes.all, WIDTH);                                      \
        } else if (stride == 1 && count == WIDTH && at % 4 == 0) {                                 \
            ((global RUN_OF(type) *)array)[at >> 2] = lanes.all;                                   \
        } else {                                                                                   \
            EACH(lane, WIDTH) {                                                                    \
                if (lane < count) {                                                                \
                    array[at + lane * stride] = lanes.each[lane];                                  \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

DECLARE_ACCESS(float, Real, float)
DECLARE_ACCESS(uchar, Integer, long)
DECLARE_ACCESS(char, Integer, long)
DECLARE_ACCESS(ushort, Integer, long)
DECLARE_ACCESS(short, Integer, long)
DECLARE_ACCESS(uint, Integer, long)
DECLARE_ACCESS(int, Integer, long)

inline Complex read_float2(global const float2 *array, long at, long stride, int count) {
    global const float *parts = (global const float *)array;
    return complex_of(read_float(parts, 2 * at, 2 * stride, count),
                      read_float(parts, 2 * at + 1, 2 * stride, count));
}

inline void write_float2(global float2 *array, long at, long stride, int count, Complex value) {
    write_float((global float *)array, 2 * at, 2 * stride, count, value.re);
    write_float((global float *)array, 2 * at + 1, 2 * stride, count, value.im);
}

#define PARAMETER(i, type, Kind) , global const type *input##i
#define START(i, type, Kind) long at##i = arrays[1 + i].offset + x * arrays[1 + i].strides[0];
#define MOVE(i, type, Kind) at##i += index * arrays[1 + i].strides[axis];
#define READ(i, type, Kind)                                                                        \
    const Kind value##i = read_##type(input##i, at##i, arrays[1 + i].strides[0], count);

RUNS_KERNEL evaluate(constant Table *table, int axes, global Output *output EACH_INPUT(PARAMETER)) {
    constant Array *arrays = table->arrays;
    constant long *literals = table->literals;
    long x = (long)get_global_id(0) * WIDTH;
    uint line = 0;
    if (axes > 1) {
        const uint item = x / WIDTH, runs = (table->dims[0] + WIDTH - 1) / WIDTH;
        line = item / runs;
        x = (long)(item % runs) * WIDTH;
    }
    long at = arrays[0].offset + x * arrays[0].strides[0];
    EACH_INPUT(START)
    for (int axis = 1; axis < axes; axis++) {
        const uint length = table->dims[axis], index = line % length;
        line /= length;
        at += index * arrays[0].strides[axis];
        EACH_INPUT(MOVE)
    }
    if (line > 0 || x >= table->dims[0]) {
        return;
    }
    const int count = min(table->dims[0] - x, (long)WIDTH);
    EACH_INPUT(READ)
    TERMS
    write_output(output, at, arrays[0].strides[0], count, RESULT);
}
