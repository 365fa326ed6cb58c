// The format of the bearer token, shared by the daemon and tomo: one word of printable ASCII.
#pragma once

#include "lib/base/error.h"

#include <stdio.h>

typedef struct {
    char text[1024];
} BearerToken;

// Both functions drop white space around the token. `origin` names the token's source in an error
// message, which never quotes the token.
bool bearer_parse(const char *bytes, size_t length, const char *origin, BearerToken *token,
                  Error *error);
bool bearer_read(FILE *file, const char *origin, BearerToken *token, Error *error);
