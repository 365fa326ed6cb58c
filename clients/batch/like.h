// --like: the settings of an earlier output, without what belonged to its scan alone.
#pragma once

#include "clients/common/connection.h"

// Asks the daemon about a source. Gives the result of `inspect`, which the caller deletes.
cJSON *inspect_source(Connection *connection, const cJSON *source, Error *error);

// Adds to each of the requests what the output of --like was asked for, unless the request has its
// own value. Says what is taken over and what is not.
bool like_apply(Connection *connection, const Options *options, const cJSON *op, cJSON *requests,
                Error *error);
