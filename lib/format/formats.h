// The table of formats.
#pragma once

#include "lib/format/writer.h"

// The format is told from the file's content, and a folder or a pattern stands for TIFF files. If
// the file has datasets and `dataset` is NULL, the reader has no array until catalog_open.
Reader *reader_open(const DataRoots *roots, const char *path, const char *dataset, Error *error);
// The format that the path's ending names.
const Format *format_to_write(const char *path, Error *error);
