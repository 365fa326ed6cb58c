// Searching a NeXus file that does not keep a scan's parts in NXtomo's places.
#pragma once

#include "lib/format/catalog.h"

// The entry or subentry that a dataset of a detector or of a data group belongs to.
DatasetName nexus_entry_of(const char *dataset);

// Each leaves the name empty if it finds nothing.

// The frames that have an image_key beside them. This fails if there are several such scans.
bool nexus_find_frames(const Reader *file, DatasetName *name, Error *error);
// The image_key of the reader's frames. `places` ends with an empty name, and is tried first.
DatasetName nexus_find_key(const Reader *frames, const DatasetName *places);
// A list with a value for each frame, whose name suggests a rotation.
DatasetName nexus_guess_angles(const Reader *frames);
