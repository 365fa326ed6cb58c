// The table of formats.
#pragma once

#include "lib/format/writer.h"

// What reader_open does in the parser process. The daemon must not call this.
Reader *reader_open_here(const DataRoots *roots, const char *path, const char *dataset,
                         Error *error);
// The `prepare` of the parser's program.
void formats_prepare(DataRoots *libraries);
// The format that the path's ending names.
const Format *format_to_write(const char *path, Error *error);
