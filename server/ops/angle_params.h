// From the parameters `angles` and `angle_unit`, or the input's file, to a Geometry's angles.
#pragma once

#include "lib/linop/geometry.h"
#include "server/ops/array_params.h"
#include "server/ops/input.h"

extern const Param ANGLE_PARAMS[];

// Some of `from_count` things, by their indices.
typedef struct {
    const int64_t *indices;
    int64_t count, from_count;
} Picks;

typedef struct {
    int64_t count;       // how many there must be; 0 if `angles` may say
    int64_t usual_count; // for a range that does not say, if `count` is 0
    const Input *stored; // what the input's file has, or NULL
    Picks picks[3];      // other lengths that a list may have, and which of it are then the views'
} AngleNeeds;

// Sets the angles and their count: from the parameters, else as stored, else even steps over a
// half turn, in which case `assumed` is set.
bool geometry_read_angles(Call *call, const AngleNeeds *needs, Geometry *geometry, bool *assumed,
                          Error *error);
void warn_of_assumed_angles(Call *call, const Geometry *geometry);
