// The passes that come before a scan's line integrals can be streamed. Add them in this order.
#pragma once

#include "lib/scan/scan.h"

// The plan owns the scan. This adds the survey, and the passes that average the flats and darks.
Scan *scan_open(Plan *plan, const ScanSpec *spec, Error *error);
// Sets the centres: the user's, the survey's, or the middle column.
bool scan_plan_centers(Scan *scan, Error *error);
// Retrieves the phase, repeats the row of a sweep, and settles the geometry of the line integrals.
bool scan_plan_line_integrals(Scan *scan, Error *error);
// Makes the line integrals themselves the job's output.
bool scan_plan_output(Scan *scan, Error *error);

// Chooses at most `count` of the rows, which see the sample in one view. They are spread out, or
// else `neighbours`. Until that pass has run, `rows` has all rows.
bool plan_telling_rows(Plan *plan, const Sinograms *from, int64_t count, bool neighbours,
                       Range *rows, Error *error);
// After all of the scan was prepared: warns of the faults, or fails if no sample was usable.
bool scan_report_faults(const Scan *scan, Error *error);
