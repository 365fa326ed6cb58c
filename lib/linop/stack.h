// One operator above another: x -> (A x, B x), whose transpose is (y, z) -> A'y + B'z.
#pragma once

#include "lib/linop/linop.h"

// Both operators need the same domain. The range is one slice that holds the upper result and then
// the lower, so a solver must treat the slices as coupled. The stack owns both operators, even if
// this fails. If either is NULL, the result is NULL and `error` is left as it is.
Linop *linop_stack(Device *device, Linop *upper, Linop *lower, Error *error);
