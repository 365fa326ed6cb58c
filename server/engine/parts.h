// Running a pass that has Parts, each by a plan of its own.
#pragma once

#include "server/engine/call.h"

// Streams a pass whose task makes one part. The pass has the whole's product or intermediate.
typedef struct {
    void *state;
    bool (*stream)(void *state, Call *call, const Pass *pass, Error *error);
} PartSink;

// With NULL for the sink, the parts are dry runs.
bool parts_run(Call *call, const Pass *whole, const PartSink *sink, Error *error);
