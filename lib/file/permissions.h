// A file that replaces another must give no one more or less access than the old one did.
#pragma once

#include "lib/base/error.h"

// Fails if the file at `path` is read-only. A rename would ignore that.
bool permissions_allow_replacing(const char *path, Error *error);
// Gives the open file the mode, group and ACL of the file at `path`, and its owner if this process
// may. Does nothing if there is no such file.
bool permissions_copy(int descriptor, const char *path, Error *error);
