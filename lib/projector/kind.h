// What each kind of projector provides, and what it is given.
#pragma once

#include "lib/base/monitor.h"
#include "lib/linop/linop.h"

typedef enum { METHOD_AUTO, METHOD_DIRECT, METHOD_FOURIER } ProjectorMethod;

typedef struct ProjectorKind ProjectorKind;

// What is decided once for a volume, so that all of its slabs agree.
typedef struct {
    const ProjectorKind *kind; // NULL if a user's matrix stands for the beam
    bool in_halves;
    double least_center, greatest_center; // of all rows
} ProjectorChoice;

typedef struct {
    ProjectorChoice choice;
    bool adjoint_only; // saves the memory that `forward` needs
    // For FBP; either makes `adjoint` something other than the transpose.
    bool plain_linear; // interpolate linearly between columns
    bool skips_masked; // tiles wholly outside the inscribed circle may become zero
    // Checked between the launches of long work, which each take a fraction of a second.
    Monitor monitor;
} ProjectorOptions;

// Each kind has a row in the table in projector.c.
struct ProjectorKind {
    const Beam *beam;
    ProjectorMethod method;
    Linop *(*make)(Device *device, const Geometry *geometry, Packing packing,
                   const ProjectorOptions *options, Error *error);
    // All the device memory that `make` takes.
    int64_t (*bytes)(const Device *device, const Geometry *geometry, Packing packing,
                     const ProjectorOptions *options);
    // The work for one slice, in units of the direct projector's for one pixel and view.
    double (*cost)(const Geometry *geometry);
    bool has_halves;
    bool takes_any_centers; // The slices of a group need not share their centre.
};
