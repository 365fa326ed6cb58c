// What all reconstruction ops share: the way from a raw scan to interleaved sinograms, slab by
// slab, and from interleaved slices to the output.
#pragma once

#include "lib/pipeline/seams.h"
#include "lib/recon/slab.h"
#include "server/ops/scan.h"

extern const Param MASK_PARAM[];
// `slices` and `dry_run`, with which a volume is made in parts.
extern const Param PART_PARAMS[];
// An op adds its own `size`, and may add `initial`.
#define RECONSTRUCTION_PARAMS                                                                      \
    INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, MASK_PARAM, PRECISION_PARAM

typedef struct {
    void *state;
    bool (*reconstruct)(void *state, const ReconSlab *slab, Error *error);
    // Beyond the sinogram and the slices, of a slab that has no buffers yet.
    int64_t (*scratch_bytes)(void *state, const Device *device, const ReconSlab *slab);
    int64_t halo;      // slices that it needs to each side of those it makes
    bool reads_frames; // rather than a sinogram; see ReconSlab
    SeamCheck *seams;  // checks the halo, if there is one
} Method;

// Opens and finishes the scan, and reads the rest of the geometry. Close the scan whether or not it
// succeeds.
bool reconstruction_open(Call *call, Scan *scan, Error *error);
// Gives the method one slab of a few slices, and keeps nothing of it. They are neighbours if it has
// a halo, and otherwise spread over the scan. If `is_long`, it counts towards the job's progress.
bool reconstruction_sample(Scan *scan, const Method *method, bool is_long, Error *error);
bool reconstruction_run(Scan *scan, const Method *method, Error *error);
