// How a stream is cut into slabs, for lib/pipeline alone.
#pragma once

#include "lib/pipeline/pipeline.h"

typedef struct {
    int64_t extent, rows, count;
    int64_t reach; // the most rows with the halo
    // Of the buffers that slabs pass through; 0 where the array is used in place.
    int64_t input_bytes[MOST_SOURCES], output_bytes;
    int64_t streamed_bytes; // of all inputs
} SlabPlan;

bool slab_plan(const Device *device, const Stream *stream, SlabPlan *plan, Error *error);
// The rows of a source that some rows of the task need.
Range slab_input_rows(const Stream *stream, int which, Range rows);
