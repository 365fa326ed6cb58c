// The plans of the methods of reconstruction. Each adds its passes after those of the volume's
// scan.
#pragma once

#include "lib/recon/iterative.h"
#include "lib/recon/reconstruction.h"

bool fbp_plan(Volume *volume, FilterKind filter, double cutoff, Error *error);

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
