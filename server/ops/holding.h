// An array that a job makes for its own use: on the device, else in host memory, else in a scratch
// file, whichever has room to spare. The call owns it.
#pragma once

#include "server/ops/input.h"

typedef struct {
    Sink sink;   // to fill it
    Input input; // to read it back
} Holding;

// `field` is the parameter that it stands in for.
bool holding_create(Call *call, const char *field, DType dtype, const Shape *shape,
                    Holding *holding, Error *error);
