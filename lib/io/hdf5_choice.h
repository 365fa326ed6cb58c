// Which dataset of an HDF5 file is meant, for lib/io alone.
#pragma once

#include "lib/io/hdf5_links.h"

// Opens the array's dataset. If it has no name yet, it gets that of the one that can be meant,
// and a caution if that was only the likelier of two scans.
bool hdf5_choose_dataset(FileArray *file, const Hdf5Trail *trail, Error *error);
