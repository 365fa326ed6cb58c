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
// Gives the largest magnitude of each slice's first estimate; free() the array. Unless the slab has
// a start, this also fills the slices with one.
double *start_and_measure(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                          Error *error);
// Runs Chambolle-Pock from the slices, blind to the views held out. `weight` is in the units of the
// data times the gain. With NULL for `peaks`, every slice takes the steps of the sample.
bool solve_variation(const Iterative *self, const ReconSlab *slab, const Problem *problem,
                     double weight, const double *peaks, HeldOut held, Error *error);
// The sum of the squares of one pixel's column in the operator, near enough.
double column_squares(const Iterative *self);

// weight_search.c. The sample's data are scaled by their unit.
bool weight_search(const Iterative *self, const ReconSlab *sample, const Problem *problem,
                   double *weight, Error *error);

// summary.c. Of some of a buffer's floats, or of evenly spread pieces if there are very many.
// `bright` is about the 99.5th percentile of magnitudes.
typedef struct {
    double largest, bright, squares, mean_of_positive;
} Summary;
bool summarize(const Buffer *buffer, Range floats, Summary *summary, Error *error);

#define PIECE_FLOATS MIB // Large vectors come to the host in such pieces.
// Reads `count` floats from the float `first` on.
bool read_summary_floats(const Buffer *buffer, int64_t first, int64_t count, float *values,
                         Error *error);
