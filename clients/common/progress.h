// A bar with the time left, on standard error if that is a terminal.
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_wanted, is_drawn;
    const char *subject; // if set, it stands before the label
    const char *file;    // if set, it gets the fraction now and then, for another machine to read
    double last_written;
    double first_time,
        first_fraction; // when it first moved; what came before says nothing of the pace
} Progress;

Progress progress_begin(bool quiet);
void progress_show(Progress *progress, const char *label, double fraction);
// Wipes the line.
void progress_end(Progress *progress);
