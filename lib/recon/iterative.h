// Iterative reconstruction, with the projector or with a user's matrix in its place.
//
// All that depends on the data is settled once, on a sample of slices, so that a slice's result
// does not depend on the slab that it is in.
#pragma once

#include "lib/recon/fbp.h"
#include "lib/solve/chambolle_pock.h"
#include "lib/solve/vectors.h"
#include "lib/sparse/csr.h"

typedef enum { ALGORITHM_SIRT, ALGORITHM_CGLS, ALGORITHM_VARIATION } Algorithm;

typedef struct {
    Algorithm algorithm;
    const Csr *matrix, *transpose; // NULL for the projector
    int64_t iterations;
    double tolerance;
    bool nonnegative;
    Variation variation; // a NAN weight is chosen by iterative_calibrate
    History history;     // in units of scale squared

    // From iterative_calibrate. Solvers see the data divided by `scale`, so squares cannot
    // overflow.
    double scale;
    double gain; // likewise they see a user's matrix times this
    double peak,
        contrast;   // a first estimate's largest magnitude and 99.5th percentile, in those units
    double typical; // of the slices' values, likewise
    double mean_row, mean_column; // of the matrix's sums of magnitudes
    FbpDesign fbp;                // the rest is for the projector
    double *shape, *view_factors; // of the dual step, by frequency and by view
    double norm;                  // of A' (shape and factors) A
} Iterative;

// The sample's buffers are overwritten. Release it whether or not this succeeds.
bool iterative_calibrate(Iterative *self, const ReconSlab *sample, Error *error);
bool iterative_run(Iterative *self, const ReconSlab *slab, Error *error);
// Beyond the slab's sinogram and slices.
int64_t iterative_bytes(const Iterative *self, const Device *device, const ReconSlab *slab);
void iterative_release(Iterative *self);
