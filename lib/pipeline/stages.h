// What is done to each slab of a stream, for lib/pipeline alone.
#pragma once

#include "lib/pipeline/slab_plan.h"

typedef struct {
    const Pipeline *pipeline;
    const Stream *stream;
    SlabPlan plan;
    Buffer *inputs[MOST_SOURCES][2], *outputs[2]; // Each is used in turn.
    int64_t bytes_read;
} StreamState;

// The first two count the terms of all slabs, and the last counts slabs.
// Each stage may have its own thread. That of slab_compute is the job's own.
bool slab_read(StreamState *state, int64_t index, Error *error);
bool slab_compute(StreamState *state, int64_t index, Error *error);
bool slab_write(StreamState *state, int64_t index, Error *error);
