// A local file that appears whole or not at all.
#pragma once

#include "lib/file/staged_file.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    StagedFile staged;
} WholeFile;

bool whole_file_open(WholeFile *file, const char *path, bool overwrite, Error *error);
// Gives the file its name if `is_complete`, and else removes it. Returns whether it has the name.
bool whole_file_close(WholeFile *file, bool is_complete, Error *error);
