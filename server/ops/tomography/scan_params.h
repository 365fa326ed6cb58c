// The scan parameters, which every op takes that works straight from raw projections.
#pragma once

#include "lib/scan/scan.h"
#include "server/ops/tomography/geometry_params.h"

extern const Param SCAN_PARAMS[];

// Opens the sources that the parameters name. An op without some parameter gets its default.
bool read_scan_spec(Call *call, ScanSpec *spec, Error *error);
Scan *open_scan(Call *call, const ScanSpec *spec, Error *error);
// These show in the job what was found.
void report_projections(Call *call, const Projections *projections);
void report_scan(Call *call, const Scan *scan);
