// --skip-done: whether a request has been fulfilled already.
#pragma once

#include "clients/common/connection.h"
#include "lib/base/text.h"

// If the output is whole, was made by this very request, and is not older than the files that it
// was made of, gives the `result` and `warnings` of its job. The caller deletes them. Otherwise
// gives NULL, and a sentence on why the output does not count, which is empty if there is none.
cJSON *done_record(Connection *connection, const char *op, const cJSON *request,
                   ShortText *why_not);
