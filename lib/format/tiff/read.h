// Reading pages, several at once. Uncompressed pages need only pread.
#pragma once

#include "lib/format/format.h"

bool tiff_series_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                      Error *error);
