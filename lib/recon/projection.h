// Projection and its transpose on plain arrays.
#pragma once

#include "lib/pipeline/plan.h"
#include "lib/projector/projector.h"

typedef enum { PROJECT, BACKPROJECT } Direction;

typedef struct {
    Device *device;
    Direction direction;
    Geometry geometry;
    ProjectorChoice projector;
    Description made; // what the frames of a projection remember, but for their shape
} Projection;

// Slices are (slice, y, x) and sinograms (view, slice, column). The result is the job's output,
// which lacks the axis of the slices if it `is_planar`. The plan keeps the pointer to `self`.
bool projection_plan(Plan *plan, Projection *self, const Source *source, bool is_planar,
                     Error *error);
