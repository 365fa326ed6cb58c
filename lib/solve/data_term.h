// Between the Chambolle-Pock method, which has the variation, the step lengths and the loop, and a
// data term, which has x and the kernels for its layout. For lib/solve alone.
#pragma once

#include "lib/solve/chambolle_pock.h"
#include "lib/solve/tracker.h"

// Of one iteration.
typedef struct {
    double x, w;          // primal: the image, and TGV's slopes
    double extrapolation; // where the duals see x, as a multiple of its move
    double p, s;          // dual: the variation's first and second order
} StepLengths;

// What the method keeps.
typedef struct {
    const Variation *variation;
    Workspace workspace;
    Tracker tracker;
    Buffer *p, *w, *s; // zero at first; the last two only for TGV
} PrimalDual;

typedef struct {
    void *state;
    int64_t field_bytes;   // of x, and of each component of p, w and s
    double x_step, w_step; // the first
    double ascent;         // the dual steps, over the inverse Lipschitz bound
    double convexity;      // that the acceleration may count on, or 0
    // Takes its own buffers from the workspace.
    bool (*begin)(void *state, PrimalDual *method, Error *error);
    // Steps all variables, and collects the tracker's totals.
    bool (*iterate)(void *state, PrimalDual *method, StepLengths steps, Error *error);
    bool (*end)(void *state, Error *error); // or NULL
} DataTerm;

bool chambolle_pock_run(const Problem *problem, const Variation *variation, const DataTerm *term,
                        Error *error);
// The fields that it allocates.
int64_t chambolle_pock_fields(const Variation *variation);
