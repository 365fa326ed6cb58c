// The syntax of the configuration file: lines of name = value, and comments.
#pragma once

#include "lib/base/error.h"

typedef bool (*SettingVisitor)(void *context, const char *name, const char *value, Error *error);

// Stops at the first line that is not understood or that `visit` refuses, and names that line.
bool settings_file_read(const char *path, SettingVisitor visit, void *context, Error *error);
