// Opening the array that a user means, in a file that may hold many.
#pragma once

#include "lib/scan/angles.h"
#include "lib/scan/layout.h"

// If `dataset` is NULL, this takes the one that can be meant, and refuses a file with two scans.
// If `warnings` is not NULL, it takes the likelier scan and warns instead.
Reader *open_chosen_array(Parser *parser, const char *path, const char *dataset, Warnings *warnings,
                          Error *error);

// Fails if the file shows that its frames are not the projections of a whole scan.
bool check_chosen_frames(const ScanSpec *spec, const Source *frames, const ScanParts *parts,
                         Error *error);
// Lets given angles be one for each stored frame, or for each number of a series with gaps. Fails
// if the frames are unevenly spaced and there is no list. This is for frames without keys.
bool allow_whole_angle_list(Plan *plan, const AngleSpec *spec, const Source *frames,
                            AngleNeeds *needs, Error *error);
