// Which views a job takes, how bright each was, and how each is moved.
#pragma once

#include "lib/scan/scan.h"

// Narrows the scan to the spec's views, and begins the findings or takes over those of an earlier
// plan.
bool scan_choose_views(Scan *scan, Error *error);
// Gives the scan's preparation the gains and the alignment that the findings call for, and its
// geometry the views that are left.
bool scan_apply_findings(Scan *scan, Error *error);
