// The driver through which HDF5 writes. A file that HDF5 fails to close stays half freed, and
// crashes the process later. So this driver hides a failed write from HDF5, and records it for the
// caller.
#pragma once

#include "lib/file/raw_array.h"

#include <hdf5.h>

typedef struct {
    RawArray file; // only the path and the descriptor are used; the file starts empty
    bool has_failed;
    Error failure;
} Hdf5Disk;

// A file access list. `disk` must outlive the file.
hid_t hdf5_disk_access(Hdf5Disk *disk);
