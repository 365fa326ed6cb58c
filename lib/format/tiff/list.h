// Which files a folder or a pattern stands for, and whether they look like one whole series.
#pragma once

#include "lib/format/format.h"

// Stamps the files in natural order.
bool tiff_list_series(Reader *file, Error *error);
