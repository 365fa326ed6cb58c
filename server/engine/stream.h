// Sends one pass through the pipeline, with the store's arrays and its cache on either side.
#pragma once

#include "server/engine/call.h"

// Before a pass: decompresses its sources. Where a later pass reads more of the same file, this
// decompresses that part instead, or brings it into the cache if it is small.
bool fetch_ahead(Call *call, const Pass *pass, Error *error);
// Runs the pass's task as it is, under the pass's monitor. A product is written without conversion.
bool stream_pass(Call *call, const Pass *pass, Error *error);
