// Small arithmetic that every layer needs.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)
#define HUGE_PAGE (2 * MIB)

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t low, int64_t high) {
    return min64(max64(value, low), high);
}

static inline int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

static inline int64_t power_of_two_above(int64_t least) {
    int64_t power = 1;
    while (power < least) {
        power *= 2;
    }
    return power;
}

// The numbers from 0 to 1 of a sequence that fills a unit cube evenly, along one of its four axes.
static inline double spread_evenly(int64_t index, int axis) {
    static const double STEPS[] = {0.8566748839, 0.7338918566, 0.6287067210, 0.5385972572};
    const double value = 0.5 + (double)index * STEPS[axis];
    return value - (double)(int64_t)value;
}

// One of `count` places. Any run of indices spreads evenly over them, without a period.
static inline int64_t spread_place(int64_t index, int64_t count) {
    return (int64_t)(spread_evenly(index, 2) * (double)count);
}

// For qsort.
static inline int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}
