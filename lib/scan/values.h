// Telling counts, transmission and line integrals apart.
#pragma once

#include "lib/scan/scan.h"

// Settles whether the scan takes the logarithm, and whether its edges stand in for flats.
bool scan_plan_logarithm(Scan *scan, Error *error);
