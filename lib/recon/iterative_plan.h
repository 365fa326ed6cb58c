// The passes of an iterative reconstruction: one that calibrates on a sample, and one that solves.
#pragma once

#include "lib/recon/iterative.h"
#include "lib/recon/reconstruction.h"

typedef struct {
    Iterative iterative;
    Volume *volume;
    Method calibration, method;
    SeamCheck seams;
} IterativePlan;

// `settings` has the members above its history. A dry run finds only what it reports. The plan owns
// the result.
const IterativePlan *iterative_plan(Volume *volume, const Iterative *settings, bool is_dry,
                                    Error *error);

// Solves each volume of a time series. Begin with the plan, and with `iterative` as `settings`
// above. Its weight becomes that of the trial, and its history the sum over the volumes. `plan`
// owns the history.
typedef struct {
    Plan *plan;
    Iterative iterative;
    int64_t halo;
    const IterativePlan *latest;
} SeriesSolver;

// As a VolumeMaker plans.
bool iterative_plan_in_series(SeriesSolver *self, Volume *volume, bool is_trial, Error *error);
