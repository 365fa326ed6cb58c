// The parameters that describe a beam other than the plain parallel one, and their reports.
#pragma once

#include "lib/scan/scan.h"
#include "server/engine/input.h"
#include "server/params/places.h"

// `cone`, `center_row`, `laminography_deg` and `direction`: with "auto" for a scan, and without.
extern const Param BEAM_PARAMS[], GIVEN_BEAM_PARAMS[];
extern const Param VOXEL_PARAM[], DEPTH_PARAM[], VECTORS_PARAM[];

// `known` is what the input remembers. This also sets the full turn that such a beam assumes.
bool read_beam_spec(Call *call, const ScanFacts *known, BeamSpec *spec, Error *error);
// For an op that searches for nothing. `geometry` has its sizes, angles and centre; see beam_aim.
// If the beam is not the plain parallel one, it gets its rays. `facts` gets what an array
// remembers.
bool aim_given_beam(Call *call, const BeamSpec *spec, Geometry *geometry, BeamFacts *facts,
                    Error *error);
// Fails if the method is the Fourier one, and the geometry has rays.
bool check_method(const Call *call, const Geometry *geometry, Error *error);
void report_beam(Call *call, const Scan *scan);
