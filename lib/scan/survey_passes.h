// The passes that read small samples of a scan.
#pragma once

#include "lib/scan/scan.h"

// Adds the survey, unless it is done or the spec leaves nothing to find or to check. Its last pass
// asks for a new plan if the findings change more than the centre.
bool scan_plan_survey(Scan *scan, Error *error);
// Chooses at most `count` of the rows, which see the sample in one view. They are spread out, or
// else `neighbours`. Until that pass has run, `rows` has all rows.
bool plan_telling_rows(Plan *plan, const Sinograms *from, int64_t count, bool neighbours,
                       Range *rows, Error *error);
