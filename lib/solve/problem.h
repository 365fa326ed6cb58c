// A solver's input: an operator, data, and when to stop. Slices are solved side by side. Unless
// they are coupled, each slice has its own step lengths and stops by itself.
#pragma once

#include "lib/base/monitor.h"
#include "lib/base/warnings.h"
#include "lib/linop/linop.h"

// The objective after each iteration, summed over slices and over solves. A slice that has stopped
// keeps adding its last value.
typedef struct {
    double *values;  // room for every iteration
    int64_t count;   // the most iterations that any slice ran
    bool unfinished; // some slice ran out of iterations before it met the tolerance
} History;

void history_clear(History *history, int64_t iterations);
void history_warn_if_unfinished(const History *history, Warnings *warnings);

typedef struct {
    Linop *linop;
    Space domain, range;
    int64_t ny, nx;
    bool coupled; // the slices are one problem
    const Buffer *data;
    Buffer *x; // the start, and then the result
    int64_t iterations;
    double tolerance; // on the change of a slice in one iteration, relative to its size; 0 for none
    bool nonnegative;
    // These three arrays have a value for each slice (slice_values.h); coupled slices have equal
    // values. A slice's data were divided by its unit, so its objective is reported times unit^2.
    const double *units;      // NULL for 1
    const double *weights;    // of the variation, in those units; NULL for 0
    const double *negligible; // a fainter slice is judged as if its values were this; NULL for 0
    History *history;         // or NULL
    Range counted;            // the slices that add to the history
    Monitor monitor;
} Problem;
