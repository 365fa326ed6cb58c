// Runs a task over an array slab by slab, so that it may be larger than the device. While one slab
// is computed, a reader thread fetches the next and a writer thread stores the one before.
// Arrays that are on the device already are used in place.
#pragma once

#include "lib/pipeline/slab_plan.h"
#include "lib/pipeline/tally.h"

bool pipeline_run(const Pipeline *pipeline, const Stream *stream, Tally *tally, Error *error);
