// The parameters and the report that all reconstructions share.
#pragma once

#include "lib/recon/reconstruction.h"
#include "server/ops/tomography/scan_params.h"

extern const Param MASK_PARAM[];
// `slices` and `dry_run`, with which a volume is made in parts.
extern const Param PART_PARAMS[];

// An op adds its own `size` and `method`, and may add `initial`.
#define RECONSTRUCTION_PARAMS                                                                      \
    INPUT_PARAM, OUTPUT_PARAM, ANGLE_PARAMS, SCAN_PARAMS, SURVEY_PARAMS, BEAM_PARAMS, VOXEL_PARAM, \
        DEPTH_PARAM, MASK_PARAM, PRECISION_PARAM

// `size` may be NULL for the one in the parameters.
bool read_volume_spec(Call *call, const Shape *size, VolumeSpec *spec, Error *error);
// Opens the scan, plans its centres and line integrals, and opens the volume.
bool plan_volume(Call *call, const ScanSpec *scan, const Shape *size, Volume *volume, Error *error);
// `halo` is what the method needs.
void report_volume(Call *call, const Volume *volume, int64_t halo);
