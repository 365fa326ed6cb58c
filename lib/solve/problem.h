// What a solver is given: an operator, data, and when to stop. Slices are solved side by side but
// each on its own, with its own step lengths and its own end, unless they are coupled.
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
    // These three have a value for each slice (slice_values.h), and the same one for coupled
    // slices. A slice's data were divided by its unit, so its objective is reported times the
    // unit's square.
    const double *units;      // NULL for 1
    const double *weights;    // of the variation, in those units; NULL for 0
    const double *negligible; // a fainter slice is judged as if its values were this; NULL for 0
    History *history;         // or NULL
    Range counted;            // the slices that add to it
    Monitor monitor;
} Problem;
