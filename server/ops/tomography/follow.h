// The parameter `follow` of fbp: reconstructing a scan that is still being written.
#pragma once

#include "server/ops/tomography/scan_params.h"

extern const Param FOLLOW_PARAM[];

// Whether the call must first wait for its scan. Then this is all that it plans for now.
bool must_follow(const Call *call);
bool plan_following(Call *call, Error *error);
// Like read_scan_spec, for the scan as it has ended if the call has followed it.
bool read_followed_spec(Call *call, ScanPurpose purpose, ScanSpec *spec, Error *error);
