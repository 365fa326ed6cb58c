// Finding the parts of a scan in a NeXus file whose frames an image_key sorts, whether or not it
// keeps to NXtomo. For lib/io alone.
#pragma once

#include "lib/io/hdf5_links.h"
#include "lib/io/scan_layout.h"

// Names the array's dataset after the frames that have a key beside them, if there are any.
bool nexus_find_frames(FileArray *file, const Hdf5Trail *trail, Error *error);
// Sets the layout's image_key and angles, where there are such.
void nexus_find_parts(const FileArray *frames, const Hdf5Trail *trail, ScanLayout *layout);

typedef struct {
    char text[LONGEST_DATASET_NAME];
} DatasetName;

// The entry or subentry that a dataset of a detector or of a data group belongs to.
DatasetName nexus_entry_of(const char *dataset);
// `name` in the group of `dataset`.
DatasetName dataset_beside(const char *dataset, const char *name);
DatasetName dataset_under(const char *group, const char *name);
