// Helpers around the HDF5 library.
#pragma once

#include "lib/array/shape.h"
#include "lib/array/stored_type.h"
#include "lib/base/text.h"

#include <hdf5.h>

#ifndef H5_HAVE_THREADSAFE
#error "tomod calls HDF5 from several threads, and needs a thread-safe build such as Debian's"
#endif

// Stops HDF5 from printing errors. The setting is per thread, so every entry point calls this.
void hdf5_quiet(void);
// The innermost cause of the last failed call. Any further call to HDF5 clears it.
ShortText hdf5_cause(void);
// Closes an identifier of any kind, unless it is negative.
void hdf5_close(hid_t id);
// A dataset access list without a chunk cache.
hid_t hdf5_dataset_access(void);

// A shape in the integer type that HDF5 takes. Use it in an argument list: hdf5_dims(&shape).values
typedef struct {
    hsize_t values[MAX_DIMS];
} Hdf5Dims;

Hdf5Dims hdf5_dims(const Shape *shape);
// Selects a box with positive steps in a dataspace.
bool hdf5_select_box(hid_t space, const Box *box);

bool hdf5_dataset_shape(hid_t dataset, Shape *shape, Error *error);

// The address of an object's header, which is unique within its file. Negative if unknown.
int64_t hdf5_address_of(hid_t object);
// Whether the name leads to an object that this library cannot open.
bool hdf5_is_unreadable(hid_t group, const char *name, hid_t access);
// Negative if there is no such attribute.
hid_t hdf5_attribute_open(hid_t object, const char *name);
// Returns the type to read a dataset as, and describes it in `stored`. Negative for non-numbers.
hid_t hdf5_type_to_read(hid_t file_type, StoredType *stored);
hid_t hdf5_type_of(StoredType stored);
