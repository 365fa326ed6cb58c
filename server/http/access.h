// Who may ask. A daemon without a token listens on loopback alone, where the remaining danger is
// a web page that makes the user's browser ask.
#pragma once

#include "lib/base/error.h"

// Any may be NULL.
typedef struct {
    const char *authorization, *origin, *host;
} AccessHeaders;

// `token` is NULL for a daemon without one.
bool access_check(const char *token, const AccessHeaders *headers, bool is_public, Error *error);
