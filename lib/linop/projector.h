// Joseph's projector, from interleaved slices to interleaved sinograms, and its transpose.
#pragma once

#include "lib/base/monitor.h"
#include "lib/linop/linop.h"

typedef struct {
    bool adjoint_only; // saves the memory that `forward` needs
    // For FBP; either makes `adjoint` something other than the transpose.
    bool plain_linear; // interpolate linearly between columns
    bool skips_masked; // tiles wholly outside the inscribed circle become zero
    // Checked between the launches of long work, which each take a fraction of a second.
    Monitor monitor;
} ProjectorOptions;

Linop *projector_new(Device *device, const Geometry *geometry, Packing packing,
                     const ProjectorOptions *options, Error *error);
int64_t projector_bytes(const Device *device, const Geometry *geometry, Packing packing,
                        bool adjoint_only);
