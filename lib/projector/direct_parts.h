// What the direct projector's single- and half-precision implementations share.
#pragma once

#include "lib/projector/direct.h"

typedef struct {
    Linop linop;
    Device *device;
    Geometry geometry;
    Packing packing;
    ProjectorOptions options;
    Buffer *centers, *back_views, *ray_views;
    Buffer *staged;  // the input as the kernels read it: padded with zeros, or in halves
    Buffer *largest; // the largest magnitude in each slice, for half precision
    int64_t shallow_count;
} Projector;

// The shallow or the steep views of the ray table. Shallow rays cross the image's rows and steep
// rays its columns; either are called lines here.
typedef struct {
    int64_t first, end;
    int64_t extent, lines;
    cl_int2 steps; // the image's strides along a line and between lines
    Monitor monitor;
} ViewSubset;

// The first arguments of every projection kernel.
#define PROJECTION_ARGUMENTS(projector, sinogram, subset)                                          \
    ARG_BUFFER((projector)->staged), ARG_BUFFER((projector)->ray_views),                           \
        ARG_BUFFER((projector)->centers), ARG_BUFFER(sinogram), ARG_INT((subset)->first),          \
        ARG_INT((subset)->end), ARG_INT((projector)->geometry.view_count),                         \
        ARG_INT((projector)->geometry.width), ARG_INT((subset)->extent), ARG_INT((subset)->lines)

// The first arguments of every backprojection kernel.
#define BACKPROJECTION_ARGUMENTS(projector, image, views)                                          \
    ARG_BUFFER(views), ARG_BUFFER((projector)->back_views), ARG_BUFFER((projector)->centers),      \
        ARG_BUFFER(image), ARG_INT((projector)->geometry.view_count),                              \
        ARG_INT((projector)->geometry.width),                                                      \
        ARG_INT2((projector)->geometry.nx, (projector)->geometry.ny),                              \
        ARG_INT((projector)->options.skips_masked)

// Runs `launch` in bands along its second axis. `updates` is the work of a slice, in pixel-views.
bool projector_launch(const Projector *projector, Launch launch, int64_t updates,
                      const Monitor *monitor, const KernelArgument *arguments, size_t count,
                      Error *error);

// In direct_halves.c.
int64_t halves_bytes(const Geometry *geometry, Packing packing, bool adjoint_only);
// Finds the largest magnitude in each slice of `count` elements. Call it before the next two.
bool halves_measure(const Projector *projector, const Buffer *values, int64_t count, Error *error);
bool halves_project(const Projector *projector, Buffer *sinogram, const Buffer *image,
                    const ViewSubset *subset, Error *error);
bool halves_backproject(const Projector *projector, Buffer *image, const Buffer *sinogram,
                        Error *error);
