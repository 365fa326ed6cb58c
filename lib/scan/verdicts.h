// From a survey's samples to its findings, warnings and refusals. Call these in their order.
#pragma once

#include "lib/scan/survey.h"

// Skips bad views, and finds the flux, the sample's extent and the turn. This needs the overview.
bool judge_views(Survey *survey, Error *error);
// Finds the tilt and the centre. This needs the profiles of the seams.
bool judge_axis(Survey *survey, Error *error);
// Checks the angles against the data, and decides whether to join the halves of a full turn.
bool judge_geometry(Survey *survey, Error *error);
