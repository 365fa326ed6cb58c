// Writes to one file take turns at its lock, but threads can fill a map of it at once. That is
// faster where the page cache has huge pages, and may be slower elsewhere. Nothing tells which, so
// the two ways are timed against each other.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For one file and one thread at a time. Starts zeroed.
typedef struct {
    int64_t writes;
    double plain_rate, mapped_rate; // recent averages, in bytes a second
    bool cannot_map;
} WriteTimes;

// Whether the next write should be mapped.
bool write_times_pick_map(const WriteTimes *times, int64_t bytes);
void write_times_record(WriteTimes *times, bool was_mapped, int64_t bytes, double seconds);

// Writes within the file's present length. On failure, use a plain write to learn the cause.
bool write_mapped(int descriptor, const void *from, int64_t bytes, int64_t position);
