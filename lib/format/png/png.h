// 8-bit grey PNG, through libdeflate. libpng and its zlib would take most of a live preview's time.
#pragma once

#include "lib/base/error.h"

#include <stddef.h>
#include <stdint.h>

// free() the result.
void *png_encode(const uint8_t *grey, int64_t height, int64_t width, size_t *length, Error *error);
