// Applying what an array remembers of its scan.
#pragma once

#include "lib/scan/spec.h"
#include "server/engine/call.h"

// Fills in what the user left out, as if the user had given it, and notes that in the call's
// `used`. Fails if the array has lost something that the user must then give.
bool recall_scan(Call *call, ScanSpec *spec, Error *error);
