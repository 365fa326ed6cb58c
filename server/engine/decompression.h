// A compressed source is decompressed once, for all the passes that read it. Its copy goes to the
// cache if the host has room, and otherwise to an intermediate on disk.
#pragma once

#include "server/engine/call.h"

// Makes a copy of the source, unless it needs none or has one.
bool decompress_source(Call *call, const Source *source, double share_of_progress, Error *error);
// The same elements in a copy on disk, if there is one. Otherwise this returns the source.
Source decompressed_source(const Call *call, const Source *source);
// Frees the copies that no pass from `first` on reads. `first` may be NULL.
void free_decompressed_copies(Call *call, const Pass *first);
