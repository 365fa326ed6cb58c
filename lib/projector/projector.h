// Projectors, from interleaved slices to interleaved sinograms, and their transposes.
#pragma once

#include "lib/projector/kind.h"

// In the order of ProjectorMethod, and ended by NULL.
extern const char *const METHOD_NAMES[];

// What the user asks for.
typedef struct {
    ProjectorMethod method;
    bool wants_halves;
} ProjectorSpec;

// Finds the projector for a whole volume. Its centres may be NULL while they are unknown.
ProjectorChoice projector_choose(const Device *device, const Geometry *geometry,
                                 ProjectorSpec spec);
// The fastest packing for so many slices. NULL `centers` gives the one that takes the most memory.
Packing projector_packing(const Device *device, const ProjectorChoice *choice, int64_t slices,
                          const double *centers);

Linop *projector_new(Device *device, const Geometry *geometry, Packing packing,
                     const ProjectorOptions *options, Error *error);
int64_t projector_bytes(const Device *device, const Geometry *geometry, Packing packing,
                        const ProjectorOptions *options);
// See ProjectorKind. A user's matrix counts as the direct projector.
double projector_cost(const ProjectorChoice *choice, const Geometry *geometry);
