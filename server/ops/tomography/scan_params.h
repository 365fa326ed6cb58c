// The scan parameters, which every op takes that works straight from raw projections.
#pragma once

#include "lib/scan/scan.h"
#include "server/ops/tomography/beam_params.h"
#include "server/ops/tomography/survey_params.h"

extern const Param SCAN_PARAMS[];

// What an op wants of a scan.
typedef enum {
    FOR_LINE_INTEGRALS,
    FOR_SLICES,
    FOR_SOLVING,
    FOR_ALIGNING,
    FOR_SWEEPING,
    FOR_FINDING_CENTER
} ScanPurpose;

// Opens the sources that the parameters name. An op without some parameter gets its default.
bool read_scan_spec(Call *call, ScanPurpose purpose, ScanSpec *spec, Error *error);
// These show in the job what was found.
void report_projections(Call *call, const Projections *projections);
void report_scan(Call *call, const Scan *scan);
