// Iterative reconstruction, with the projector or with a user's matrix in its place.
//
// An uncoupled slice takes its unit, its steps and its stopping rule from its own data, so with a
// given weight its result does not depend on any other slice. A sample of slices settles the
// automatic weight, and the steps of coupled slices, which must be the same in every slab.
#pragma once

#include "lib/linop/vectors.h"
#include "lib/recon/fbp.h"
#include "lib/solve/chambolle_pock.h"
#include "lib/sparse/csr.h"

// Rounding to half precision alone changes a slice by nearly this share in an iteration.
#define HALVES_NOISE 5e-4

typedef enum { ALGORITHM_SIRT, ALGORITHM_CGLS, ALGORITHM_VARIATION } Algorithm;

typedef struct {
    Algorithm algorithm;
    const Csr *matrix, *transpose; // NULL for the projector
    int64_t iterations;
    double tolerance;
    bool nonnegative;
    Variation variation; // a NAN weight is chosen by iterative_calibrate
    History history;

    // From iterative_calibrate. Solvers see the data divided by a unit, so squares cannot overflow.
    double unit; // the sample's unit
    double gain; // Solvers see a user's matrix times this factor.
    // The largest magnitude and the 99.5th percentile of the sample's first estimate, in its unit.
    double peak, contrast;
    // A fainter slice is judged as if its values were this, in the sample's unit. It is 0 for
    // uncoupled slices with a given weight, which owe nothing to the sample.
    double typical;
    double mean_row, mean_column; // of the matrix's sums of magnitudes
    FbpDesign fbp;                // the rest is for the projector
    double *shape, *view_factors; // of the dual step, by frequency and by view
    double views_seen;            // see column_squares
    double norm;                  // of A' (shape and factors) A
} Iterative;

// The sample's buffers are overwritten, but with rays the sample is the whole scan, and its data
// stay. Release it whether or not this succeeds.
bool iterative_calibrate(Iterative *self, const ReconSlab *sample, Error *error);
// After calibrating: the halo that a slab is likely to need in a volume of so many slices.
int64_t iterative_halo(const Iterative *self, int64_t slices);
bool iterative_run(Iterative *self, const ReconSlab *slab, Error *error);
// Beyond the slab's sinogram and slices.
int64_t iterative_bytes(const Iterative *self, const Device *device, const ReconSlab *slab);
// The part of that which a geometry with rays takes for its tiles.
int64_t iterative_tile_bytes(const Iterative *self, const Device *device, const ReconSlab *slab);
// The components of the largest vector.
int64_t iterative_components(const Iterative *self);
void iterative_release(Iterative *self);

// About how often a solve applies the operator or its transpose. With a tolerance it seldom needs
// more than 50 iterations, unless the user has allowed for many more.
static inline double iterative_usual_projections(const Iterative *self) {
    const int64_t most = self->iterations;
    return 2 * (double)(self->tolerance > 0 ? max64(min64(most, 50), most / 6) : most);
}
