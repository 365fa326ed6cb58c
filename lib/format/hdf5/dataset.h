// Describing a dataset, and choosing the fastest way to read it.
#pragma once

#include "lib/format/hdf5/state.h"

// Opens the dataset that the reader's info names.
bool hdf5_dataset_open(Reader *file, Error *error);
void hdf5_dataset_close(void *state);
