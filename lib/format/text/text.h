// Reading a text file.
#pragma once

#include "lib/base/error.h"
#include "lib/base/numbers.h"

#define LARGEST_TEXT (32 * MIB)

// Reads so many bytes of a resolved file, and converts UTF-16 to UTF-8. `text` becomes NULL if the
// file is not text. free() it.
bool text_file_read(const char *path, int64_t bytes, char **text, Error *error);
