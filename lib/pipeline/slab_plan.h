// How a stream is cut into slabs, for lib/pipeline alone.
#pragma once

#include "lib/pipeline/pipeline.h"

typedef struct {
    int64_t extent, rows, count;
    // Of a row in the buffers that slabs pass through; 0 where the array is used in place.
    int64_t input_row_bytes, output_row_bytes;
} SlabPlan;

bool slab_plan(const Device *device, const Stream *stream, SlabPlan *plan, Error *error);
