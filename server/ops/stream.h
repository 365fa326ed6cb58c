// Sends an op's task through the pipeline, with the store's arrays and cache on either side.
// `input` is NULL for a task without one, and is followed by the others of a task with more.
#pragma once

#include "server/ops/input.h"
#include "server/ops/output.h"

// The main work of most ops: makes the call's `output`, and drives the job's progress.
bool stream_to_output(Call *call, const SlabTask *task, const Input *input, const Product *product,
                      Error *error);
// Into a sink of the op's own, or none.
bool stream_to_sink(Call *call, const SlabTask *task, const Input *input, const Sink *sink,
                    Monitor monitor, Error *error);
// Reads an input into the cache now, if it is small enough to wait for and there is room.
bool stream_preload(Call *call, const Input *input, Error *error);
// A task whose output is its input, which has an axis or more.
SlabTask copying_task(const Input *input);
