// Sends an op's task through the pipeline, with the store's arrays and cache on either side.
// `input` is NULL for a task without one, and is followed by the others of a task with more.
#pragma once

#include "server/ops/input.h"
#include "server/ops/output.h"

// Straight into the call's output. Ops use stream_to_output (delivery.h).
bool stream_to_product(Call *call, const SlabTask *task, const Input *input, const Product *product,
                       Error *error);
// Into a sink of the op's own, or none.
bool stream_to_sink(Call *call, const SlabTask *task, const Input *input, const Sink *sink,
                    Monitor monitor, Error *error);
// Decompresses an input now, if it needs that. Every stream does so for what it reads, so this is
// for an input that several will take parts of. Takes NULL.
bool stream_unpack(Call *call, const Input *input, Error *error);
// That, and reads an input into the cache now, if it is small enough to wait for and there is room.
bool stream_preload(Call *call, const Input *input, Error *error);
// The outermost axis, which reads and writes in the longest runs, if it can be cut finely enough.
int axis_to_cut(const Shape *shape);
// A task whose output is its input, which has an axis or more.
SlabTask copying_task(const Input *input);
