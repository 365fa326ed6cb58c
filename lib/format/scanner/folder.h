// A scanner's folder: finding its header, and reading that and the list of angles.
#pragma once

#include "lib/format/scanner/vendor.h"

// Whether a resolved file is a scanner's header.
bool scanner_is_header(const char *path);
// Leaves `header` empty if the resolved folder has none. If it has several, this fails, and
// `header` is the first.
bool scanner_find_header(const DataRoots *roots, const Path *folder, Path *header, Error *error);
// Adds the files that it reads to `stamps`. Release the record whether or not this succeeds.
bool scanner_read_header(const DataRoots *roots, const Path *header, VendorScan *scan,
                         Stamps *stamps, Error *error);
// The header's name without its ending.
ShortText scanner_header_stem(const Path *header);
// The number in a TIFF's name that is just the prefix and a number, or else -1.
int64_t scanner_frame_number(const char *name, const char *prefix);
