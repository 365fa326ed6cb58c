// The main work of most ops: makes the call's `output`, in the type and the order that its file
// wants, and drives the job's progress.
#pragma once

#include "server/ops/stream.h"

bool stream_to_output(Call *call, const SlabTask *task, const Input *input, const Product *product,
                      Error *error);
// With the type, shape, units and voxel size of the input.
Product product_like(const Input *input);
