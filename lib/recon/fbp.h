// Filtered backprojection.
#pragma once

#include "lib/recon/filter_response.h"
#include "lib/recon/reconstruction.h"

// Adds the passes, after those of the volume's scan.
bool fbp_plan(Volume *volume, FilterKind filter, double cutoff, Error *error);

// The rest also gives the solvers their start.

// What all slabs of one scan share.
typedef struct {
    double *response, *weights;
    double coverage; // the share of the half turn that the views cover
} FbpDesign;

bool fbp_design(FbpDesign *design, const Geometry *geometry, FilterKind kind, double cutoff,
                Error *error);
void fbp_design_release(FbpDesign *design);

bool fbp_run(const FbpDesign *design, const ReconSlab *slab, Error *error);
// Beyond the sinogram and the slices.
int64_t fbp_bytes(const Device *device, const ReconSlab *slab);
