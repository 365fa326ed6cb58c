// What all methods of reconstruction share: the way from a scan to interleaved sinograms, slab by
// slab, and from interleaved slices to the output.
#pragma once

#include "lib/pipeline/seams.h"
#include "lib/projector/projector.h"
#include "lib/recon/slab.h"
#include "lib/scan/scan.h"

// What the user asks of the volume.
typedef struct {
    // This is (ny, nx), or (nz, ny, nx) for a matrix of the whole volume. Without axes, the slices
    // are as wide as the detector.
    Shape size;
    bool masked;
    ProjectorSpec projector;
    Source initial; // These are slices to start from, if it has a field.
} VolumeSpec;

typedef struct {
    void *state;
    bool (*reconstruct)(void *state, const ReconSlab *slab, Error *error);
    // Beyond the sinogram and the slices, for a slab that has no buffers yet.
    int64_t (*scratch_bytes)(void *state, const Device *device, const ReconSlab *slab);
    double projections; // About how often the method applies the operator or its transpose.
    bool reads_frames;  // The method takes frames in place of a sinogram; see ReconSlab.
    int64_t halo;       // The method needs so many more slices to each side of a slab.
    SeamCheck *seams;   // This checks that the halo is wide enough.
    // This is called when all slabs are done, and may be NULL. It may set the pass to repeat.
    PassStep conclude;
} Method;

// The last three members are final once the pass that makes the volume has been settled.
typedef struct {
    Scan *scan;
    VolumeSpec spec;
    Product product;
    ProjectorChoice projector;
    int64_t margin; // A solver's slices have so many more pixels on each side, to hold the whole
                    // sample.
} Volume;

// Checks the spec against the scan, whose line integrals must be planned already.
bool volume_open(Volume *volume, Scan *scan, const VolumeSpec *spec, Error *error);
// The geometry of the line integrals and of the slices, as far as it is known by now.
Geometry volume_geometry(const Volume *volume);

// The next two functions keep the pointer to the method, and read it only when their pass runs.

// Gives the method one slab of a few slices, and keeps none of them. They are neighbours if the
// method has a halo, and otherwise spread over the scan.
bool volume_plan_sample(Volume *volume, const Method *method, Error *error);
// Makes all slices, as the job's output.
bool volume_plan(Volume *volume, const Method *method, Error *error);
