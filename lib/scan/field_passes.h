// Averaging a scan's flats and darks.
#pragma once

#include "lib/scan/scan.h"

// The passes set the raw sinograms' fields, and what their correction knows of them.
bool scan_plan_fields(Scan *scan, Error *error);
