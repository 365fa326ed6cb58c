// Room for the arrays that a job makes for its own use.
#pragma once

#include "server/engine/call.h"

// Finds room on the device, else in host memory, else in a scratch file, whichever can spare it. An
// intermediate that has room for its shape keeps that room, and its elements.
bool intermediate_allocate(Call *call, Intermediate *intermediate, Error *error);
bool intermediate_allocate_on_disk(Call *call, Intermediate *intermediate, Error *error);
Sink intermediate_sink(const Intermediate *intermediate);
// Takes NULL, and one that has no room.
void intermediate_free(Call *call, Intermediate *intermediate);
