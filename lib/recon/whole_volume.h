// The passes of a solver whose beam couples all slices. The scan is loaded whole, solved, and then
// written in slabs. Its vectors lie on the host if the device cannot hold them all.
#pragma once

#include "lib/recon/iterative.h"
#include "lib/recon/reconstruction.h"

// A dry run goes only as far as it must to find the weight. The plan keeps the pointers.
bool whole_volume_plan(Volume *volume, Iterative *iterative, bool is_dry, Error *error);
