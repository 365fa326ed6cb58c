// Object headers of version 1, the usual ones, have no checksum, and HDF5 1.10 copies as many bytes
// as the sizes in them say. So those sizes are checked before it is asked for anything more.
#pragma once

#include <hdf5.h>
#include <stdbool.h>

// Whether each attribute fits its message, and chunks hold elements of the dataset's type.
bool hdf5_header_is_sound(hid_t object);
