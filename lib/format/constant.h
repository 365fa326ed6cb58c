// An array of one value, which is read like a file.
#pragma once

#include "lib/format/reader.h"

Reader *reader_of_constant(float value, const Shape *shape, Error *error);
