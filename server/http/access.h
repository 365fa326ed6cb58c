// Access control. A daemon without a token listens on loopback alone, where the remaining dangers
// are the machine's other users, and a web page that makes the owner's browser send a request.
#pragma once

#include "lib/base/error.h"

// What is known of one connection.
typedef struct {
    const char *token;    // NULL if the daemon has no token
    bool user_is_allowed; // once true, the client's user is not looked up again
} Access;

// Each header may be NULL.
typedef struct {
    const char *authorization, *origin, *host;
} AccessHeaders;

bool access_check(Access *access, int socket, const AccessHeaders *headers, bool is_public,
                  Error *error);
