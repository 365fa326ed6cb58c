// How a stream is cut into slabs.
#pragma once

#include "lib/pipeline/slab_task.h"

typedef struct {
    int64_t extent, rows, count;
    int64_t terms; // in each slab, and at least 1
    int64_t reach; // the most rows with the halo
    // Of the buffers that slabs pass through; 0 where the array is used in place.
    int64_t input_bytes[MOST_SOURCES], output_bytes;
    int64_t streamed_bytes; // of all inputs
} SlabPlan;

bool slab_plan(const Device *device, const Stream *stream, SlabPlan *plan, Error *error);
// The rows of a source that some rows of the task need.
Range slab_input_rows(const Stream *stream, int which, Range rows);

// Device memory for slabs of `rows`. A task with output but no sink yet is taken to need slabs.
int64_t pipeline_bytes(const Stream *stream, int64_t rows);
// Slabs of fewer rows repeat much of their neighbours' work. 0 if they share none.
int64_t pipeline_rows_for_halo(const Stream *stream);
