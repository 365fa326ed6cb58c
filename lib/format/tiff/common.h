// Opening a file with libtiff so that it reports to us and prints nothing.
#pragma once

#include "lib/base/text.h"

#include <tiffio.h>

typedef struct {
    TIFF *handle;
    ShortText cause; // the first error that libtiff met, or empty
} TiffFile;

// Takes over the descriptor, whether or not it succeeds. `file` must not move while it is open.
bool tiff_file_open(TiffFile *file, int descriptor, const char *name, const char *mode);
// Takes one that is not open.
void tiff_file_close(TiffFile *file);
