// The steps of scan_open, in their order, for lib/scan alone.
#pragma once

#include "lib/scan/scan.h"

// Narrows the scan to the spec's views, and begins the findings or takes over those of an earlier
// plan.
bool scan_choose_views(Scan *scan, Error *error);
// Gives the scan's preparation the gains and the alignment that the findings call for, and its
// geometry the views that are left.
bool scan_apply_findings(Scan *scan, Error *error);
// Settles whether the scan takes the logarithm, and whether its edges stand in for flats.
bool scan_plan_logarithm(Scan *scan, Error *error);
// Adds the survey, unless it is done or the spec leaves nothing to find or to check. Its last pass
// asks for a new plan if the findings change more than the centre.
bool scan_plan_survey(Scan *scan, Error *error);
// Averages these rows and columns of the detector. The passes set the sinograms' fields, and their
// correction's `flat_places`, which the caller frees.
bool scan_plan_fields(Scan *scan, Range rows, Range columns, Sinograms *into, Error *error);
