// The parameters `angles`, `angle_unit`, `center`, `size`, `method` and `precision`, and their
// reports.
#pragma once

#include "lib/projector/projector.h"
#include "lib/scan/angles.h"
#include "server/engine/input.h"
#include "server/params/places.h"

extern const Param ANGLE_PARAMS[], SIZE_PARAM[], PRECISION_PARAM[];
extern const Param AUTO_METHOD_PARAM[], DIRECT_METHOD_PARAM[]; // by their default
extern const ParamType CENTERS_TYPE;                           // a number, or one for each row
extern const ParamType CENTERS_OR_AUTO_TYPE;                   // or "auto"

#define CENTER_BOUNDS .least = -FARTHEST_CENTER, .most = FARTHEST_CENTER

bool read_angle_spec(Call *call, const BeamSpec *beam, AngleSpec *spec, Error *error);
bool read_center_spec(Call *call, CenterSpec *spec, Error *error);
// For an op that searches for nothing. `geometry` has its width. This sets its beam, its angles
// unless it has them, and its centres for so many rows, and reports both. A `view_count` of 0 is
// left to the user.
bool read_geometry(Call *call, const BeamSpec *beam, int64_t rows, Geometry *geometry,
                   Error *error);
// This has no axes if `size` is not given.
Shape read_size(const Call *call);
ProjectorSpec read_projector_spec(const Call *call);

void report_angles(Call *call, const Angles *angles);
void report_centers(Call *call, const double *centers, int64_t count);
void report_projector(Call *call, const ProjectorChoice *choice);
