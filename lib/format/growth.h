// Reading files that are still being written. A parser that allows for that shows only the whole
// frames of a growing array, and says in ReaderInfo that it grows. Private to lib/format.
#pragma once

#include "lib/file/paths.h"

typedef struct {
    bool is_allowed;
    Path path; // The job follows this file, folder or pattern.
    // So many of its frames were whole before. They are not checked again.
    int64_t known;
} Growth;

// That of this parser. It is set before any file is opened.
Growth *parser_growth(void);
// Whether the path is the one that is followed.
bool growth_is_of(const Path *path);
