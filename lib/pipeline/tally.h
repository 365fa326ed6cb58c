#pragma once

#include <stdint.h>

// Seconds that each stage was busy. They overlap, so their sum may exceed the time taken.
typedef struct {
    double read_s, compute_s, write_s;
    int64_t bytes_read;
} Tally;

static inline void tally_add(Tally *sum, Tally more) {
    sum->read_s += more.read_s;
    sum->compute_s += more.compute_s;
    sum->write_s += more.write_s;
    sum->bytes_read += more.bytes_read;
}
