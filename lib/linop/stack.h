// One operator above another: x -> (A x, B x), whose transpose is (y, z) -> A'y + B'z.
#pragma once

#include "lib/linop/linop.h"

// The two need the same domain. The range is one slice that holds the upper result and then the
// lower, so a solver must treat the slices as coupled. It takes over both, even if it fails, and
// passes on the failure of a NULL.
Linop *linop_stack(Device *device, Linop *upper, Linop *lower, Error *error);
