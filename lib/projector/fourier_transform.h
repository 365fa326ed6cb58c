// The FFTs of the Fourier projector (kernels/projector/fft_sweep.cl).
#pragma once

#include "lib/projector/fourier_plan.h"

#define LONGEST_TRANSFORM 131072

typedef enum { SIDE_REAL, SIDE_COMPLEX, SIDE_SPECTRUM } SideKind;

// Mirrors Side in the kernel, which explains the members.
typedef struct {
    cl_long start, per_group, per_line, per_point;
    cl_int kind, count, origin, taper;
} Side;

typedef struct {
    const Buffer *buffer;
    Side side;
} TransformSide;

// What all transforms of some groups of slices share.
typedef struct {
    Device *device;
    int lanes, wide; // `wide` lanes are processed together; see transform_width
    Range groups;
    const Buffer *tables, *centers;
} TransformContext;

// The lines along one axis, in space and in frequency.
typedef struct {
    const FourierAxis *axis;
    int64_t lines;
    TransformSide space, frequency;
    int64_t phases;        // the place of the views' phases in the tables, or 0
    const Buffer *between; // holds all lines between two sweeps
} Transform;

// It also fixes the order of the floats in a complex element, so all three axes use one width.
int transform_width(const Device *device, const FourierPlan *plan, int lanes);
// Goes from space to frequency, or back by the exact transpose.
bool transform_lines(const TransformContext *context, const Transform *transform, bool is_inverse,
                     Error *error);
