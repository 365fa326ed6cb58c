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
