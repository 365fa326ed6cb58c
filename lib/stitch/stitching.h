// One volume from several that overlap along z.
#pragma once

#include "lib/stitch/part.h"

// Adds the passes that place each part after the one before it, and blend them into the job's
// output. The first part keeps its place and its values, and gives the output its slices' size.
// `overlap` is the rough count of shared slices, or NAN. The parts must outlast the plan's passes.
bool stitching_plan(Plan *plan, StitchPart *parts, int count, double overlap, Error *error);
