// Minimises |Ax - b|^2 / 2 + a variation of x, by Chambolle and Pock's primal-dual method. The
// reconstructions and the denoisers differ only in their data term (data_term.h).
#pragma once

#include "lib/solve/problem.h"

typedef struct {
    double weight;
    bool isotropic;
    bool across_slices;
    double ratio; // of TGV's second-order weight to its first; 0 for TV
} Variation;

// With T the primal step and S the dual one, convergence needs |T^(1/2) A'S A T^(1/2)| <= 1.
// The dual step is given as M = S / (1 + S): by element, or else as a function.
typedef struct {
    const double *primal;         // for each slice
    const Buffer *primal_factors; // at most 1, by element; or NULL
    const Buffer *dual_factors;
    bool (*apply_dual)(const void *context, Buffer *direction, Error *error);
    const void *context;
} Steps;

// Each slice takes its weight from the problem; that of the variation only says if there is any.
// `is_warm` says that x starts near the minimiser, so that the duals are worth guessing.
bool chambolle_pock_solve(const Problem *problem, const Variation *variation, const Steps *steps,
                          bool is_warm, Error *error);
// Beyond the data, x, the operator and the steps.
int64_t chambolle_pock_bytes(Space domain, Space range, const Variation *variation);

// The same where A is the identity, on plain float32 volumes. Of the problem, only the iterations,
// tolerance, history and monitor count. The tolerance is relative to x - b, so that an offset
// in the data does not matter.
bool chambolle_pock_denoise(const Tensor *x, const Tensor *data, Problem problem,
                            const Variation *variation, Error *error);
int64_t chambolle_pock_denoise_bytes(const Device *device, const Shape *shape,
                                     const Variation *variation);

static inline int variation_axes(const Variation *variation) {
    return variation->across_slices ? 3 : 2;
}
