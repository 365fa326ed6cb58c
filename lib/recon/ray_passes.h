// The passes that project and backproject along rays. Each slab is a sum over tiles, and reads only
// the rows or the slices that it needs.
#pragma once

#include "lib/recon/fdk.h"
#include "lib/recon/reconstruction.h"

// Completes a pass that has its source and its product. The plan keeps the pointer.
bool ray_projection_plan(Plan *plan, bool is_forward, const Geometry *geometry, Pass *pass,
                         Error *error);
// Makes the volume by FDK, as the job's output.
bool fdk_plan(Volume *volume, FilterKind filter, double cutoff, Error *error);
