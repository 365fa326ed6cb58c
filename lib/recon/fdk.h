// Filtered backprojection for an orbit, after Feldkamp, Davis and Kress. Smooth weights make it
// serve short scans, offset detectors and helices; see kernels/recon/fdk_weights.cl.
#pragma once

#include "lib/linop/vectors.h"
#include "lib/projector/ray_tiling.h"
#include "lib/recon/filter_response.h"

typedef struct Fdk Fdk;

typedef struct {
    FilterKind filter;
    double cutoff;
    HeldOut held; // These views are left out, and the others make up for them.
    Monitor monitor;
} FdkDesign;

// The geometry must have an orbit.
Fdk *fdk_new(Device *device, const Geometry *geometry, const FdkDesign *design, Error *error);
void fdk_free(Fdk *fdk);
// It takes float32 tiles whose rows follow each other without gaps.
TileAdder fdk_adder(Fdk *fdk);
TileNeeds fdk_needs(const Device *device, const Geometry *geometry);
// The memory besides that of the tiles.
int64_t fdk_bytes(const Device *device, const Geometry *geometry);
