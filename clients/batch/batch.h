// One job for each of several inputs, on one daemon.
#pragma once

#include "clients/common/connection.h"

// Refuses what no daemon could do with these requests and options.
bool batch_check(const Options *options, const cJSON *op, const cJSON *requests, Error *error);
// Runs and reports all the requests. It fails unless each is done or skipped. A private daemon that
// ends is replaced, and the connection with it, which may leave that NULL.
bool batch_run(Connection **connection, const Options *options, const cJSON *op,
               const cJSON *requests, Error *error);
