// The slices that a reconstruction method works on at once, interleaved on both sides.
#pragma once

#include "lib/prep/correction.h"
#include "lib/projector/kind.h"

typedef struct {
    Geometry geometry;
    ProjectorChoice projector;
    Space domain, range; // of the slices and of the sinogram
    Buffer *sinogram;    // line integrals, which the method may overwrite
    // The frames, for a method that reads frames. They may lie in `slices`. The sinogram is then
    // not filled.
    const CorrectionPass *frames;
    Buffer *slices;
    Range own;          // the slices that will be kept; the others are the halo
    bool has_start;     // `slices` holds an estimate to go on from,
    double start_scale; // times this
    bool masked;        // the corners will be masked, so their values do not matter
    Monitor monitor;
} ReconSlab;
