// Averaging a scan's flats and darks.
#pragma once

#include "lib/scan/scan.h"

// Averages these rows and columns of the detector. The passes set the sinograms' fields, and their
// correction's `flat_places`, which the caller frees.
bool scan_plan_fields(Scan *scan, Range rows, Range columns, Sinograms *into, Error *error);
