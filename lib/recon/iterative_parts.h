// What the files behind iterative.h share.
#pragma once

#include "lib/recon/iterative.h"

// The slab as a problem, with the job's stopping rule and no history. Free its linop.
bool iterative_pose(const Iterative *self, const ReconSlab *slab, Problem *problem, Error *error);

// steps.c. Sets the gain and the mean sums.
bool measure_matrix(Iterative *self, const ReconSlab *sample, Error *error);
// From the sample's geometry and its scaled data.
bool steps_calibrate(Iterative *self, const ReconSlab *sample, const Problem *problem,
                     Error *error);
// Fills the slices with a first estimate that owes nothing to the views held out.
bool start_estimate(const Iterative *self, const ReconSlab *slab, HeldOut held, Error *error);
// Runs Chambolle-Pock from the slices, blind to the views held out. `weight` is in scaled units.
bool solve_variation(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                     double weight, HeldOut held, Error *error);

// weight_search.c: `data` is the sample's scaled sinogram, as it lies on the device.
bool weight_search(const Iterative *self, const ReconSlab *sample, const Problem *problem,
                   const float *data, double *weight, Error *error);

// A buffer's first floats; free() them.
float *download_floats(const Buffer *buffer, int64_t count, Error *error);
