// The scan parameters that stand for what a survey of the data would otherwise find.
#pragma once

#include "lib/scan/scan.h"
#include "server/ops/tomography/geometry_params.h"

extern const Param SURVEY_PARAMS[];

// The spec has its frames and its centre. This also settles the centre's default.
bool read_survey_spec(Call *call, ScanSpec *spec, Error *error);
void report_findings(Call *call, const Scan *scan);
