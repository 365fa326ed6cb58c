// The parameters that make a time series of a scan.
#pragma once

#include "lib/recon/time_series.h"
#include "server/ops/tomography/volume_params.h"

extern const Param SERIES_PARAMS[];

// Fills in the spec's series, and makes one axis of the volumes and the views of an input with
// four.
bool read_series_spec(Call *call, ScanSpec *spec, Error *error);
// As plan_volume, and adds the passes that make all volumes.
bool plan_time_series(Call *call, const ScanSpec *spec, VolumeMaker maker, Volume *summary,
                      Error *error);
