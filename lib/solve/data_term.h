// The interface between the Chambolle-Pock loop and a data term. The loop owns the variation's
// variables and the step lengths. A data term owns x and the kernels. Private to lib/solve.
#pragma once

#include "lib/solve/chambolle_pock.h"
#include "lib/solve/tracker.h"

// The step lengths of one iteration.
typedef struct {
    double x, w;          // primal: the image, and TGV's slopes
    double extrapolation; // the duals see the old x plus this multiple of x's change
    double p, s;          // dual: the variation's first and second order
} StepLengths;

// The state of the loop.
typedef struct {
    const Variation *variation;
    Workspace workspace;
    Tracker tracker;
    Buffer *p, *w, *s; // zero at first; w and s exist only for TGV
} PrimalDual;

typedef struct {
    void *state;
    Space space;           // of x, and of each component of p, w and s
    double x_step, w_step; // the steps of the first iteration
    double ascent;         // the dual steps times the Lipschitz bound
    double convexity;      // the strong convexity that the acceleration assumes, or 0
    // Takes the data term's own buffers from the workspace.
    bool (*begin)(void *state, PrimalDual *method, Error *error);
    // Steps all variables, and collects the tracker's totals.
    bool (*iterate)(void *state, PrimalDual *method, StepLengths steps, Error *error);
    bool (*end)(void *state, Error *error); // or NULL
} DataTerm;

bool chambolle_pock_run(const Problem *problem, const Variation *variation, const DataTerm *term,
                        Error *error);
// The number of vectors in the data term's space that chambolle_pock_run allocates.
int64_t chambolle_pock_fields(const Variation *variation);
