// --summary: the table of a batch as a CSV file.
#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

// Says before any work whether the summary of these scans could be written.
bool summary_check(const Options *options, const cJSON *scans, Error *error);
bool summary_write(const Options *options, const cJSON *scans, Error *error);
