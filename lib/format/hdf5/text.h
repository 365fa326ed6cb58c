// Single strings in an HDF5 file. One that is absent, damaged or no string is read as empty.
#pragma once

#include <hdf5.h>

// The object must have passed hdf5_header_is_sound, as an open Reader's dataset has.
void hdf5_text_attribute(hid_t object, const char *name, char *text, size_t size);
void hdf5_text_dataset(hid_t dataset, char *text, size_t size);
