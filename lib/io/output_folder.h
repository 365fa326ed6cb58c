// An OutputFile that is a folder of frames, for lib/io alone. It replaces only a folder that holds
// nothing but such frames, so that no other file can be lost.
#pragma once

#include "lib/io/output_file.h"

// For a folder that exists.
bool output_folder_check(const Path *path, bool overwrite, Error *error);
bool output_folder_commit(OutputFile *file, bool durable, Error *error);
