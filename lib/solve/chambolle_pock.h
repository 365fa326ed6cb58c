// Chambolle and Pock's primal-dual method for
//
//   minimise  |Ax - b|^2 / 2 + weight * R(x)
//   TV:       R(x) = |grad x|
//   TGV:      R(x) = min over w of |grad x - w| + ratio * |E w|
//
// x is the image, A the operator and b the data. w is a field of slopes, E its symmetrised
// gradient, and the norms in R sum over pixels. The dual variables are q for Ax - b, p for grad x -
// w, and s for E w. Reconstruction and denoising differ only in the data term (data_term.h).
#pragma once

#include "lib/solve/problem.h"

typedef struct {
    double weight;
    bool isotropic;
    bool across_slices;
    double ratio; // of TGV's second-order weight to its first; 0 for TV
} Variation;

// With T the primal step and S the dual step, convergence needs |T^(1/2) A'S A T^(1/2)| <= 1. The
// dual step is given as M = S / (1 + S): by element in `dual_factors`, or else by `apply_dual`.
typedef struct {
    const double *primal;         // for each slice
    const Buffer *primal_factors; // at most 1, by element; or NULL
    const Buffer *dual_factors;
    bool (*apply_dual)(const void *context, Buffer *direction, Error *error);
    const void *context;
} Steps;

// Each slice's weight comes from the problem; variation->weight only says whether any is nonzero.
// `is_warm` says that x starts near the minimiser, so that the duals are worth guessing.
bool chambolle_pock_solve(const Problem *problem, const Variation *variation, const Steps *steps,
                          bool is_warm, Error *error);
// The memory needed besides the data, x, the operator and the steps.
int64_t chambolle_pock_bytes(Space domain, Space range, const Variation *variation);

// The case where A is the identity, on plain float32 volumes. It reads only the problem's
// iterations, tolerance, history and monitor. The tolerance is relative to x - b, so that an offset
// in the data does not matter.
bool chambolle_pock_denoise(const Tensor *x, const Tensor *data, Problem problem,
                            const Variation *variation, Error *error);
int64_t chambolle_pock_denoise_bytes(const Device *device, const Shape *shape,
                                     const Variation *variation);

static inline int variation_axes(const Variation *variation) {
    return variation->across_slices ? 3 : 2;
}
