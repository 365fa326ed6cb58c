// What all reconstruction ops share: the way from a raw scan to interleaved sinograms, slab by
// slab, and from interleaved slices to the output.
#pragma once

#include "lib/linop/interleave.h"
#include "lib/recon/slab.h"
#include "server/ops/scan.h"

extern const Param MASK_PARAM[];
#define RECONSTRUCTION_PARAMS                                                                      \
    INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SIZE_PARAM, MASK_PARAM

typedef struct {
    void *state;
    bool (*reconstruct)(void *state, const ReconSlab *slab, Error *error);
    // Beyond the slab's sinogram and slices.
    int64_t (*scratch_bytes)(void *state, const Scan *scan, Packing packing);
} Method;

// scan_open, and then the rest of the geometry. Close the scan whether or not it succeeds.
bool reconstruction_open(Call *call, Scan *scan, Error *error);
bool reconstruction_run(Scan *scan, const Method *method, Error *error);
