// The slices that a reconstruction method works on at once, interleaved on both sides.
#pragma once

#include "lib/base/monitor.h"
#include "lib/linop/geometry.h"
#include "lib/linop/interleave.h"

typedef struct {
    Geometry geometry;
    Packing packing;
    Buffer *sinogram; // line integrals, which the method may overwrite
    Buffer *slices;
    bool masked; // the corners will be masked, so their values do not matter
    Monitor monitor;
} ReconSlab;
