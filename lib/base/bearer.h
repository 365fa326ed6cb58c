// The bearer token's form, which the daemon and tomo share: one word of printable ASCII.
#pragma once

#include "lib/base/error.h"

#include <stdio.h>

typedef struct {
    char text[1024];
} BearerToken;

// Each drops the white space round the word. `origin` names the source in a refusal, which never
// quotes the token.
bool bearer_parse(const char *bytes, size_t length, const char *origin, BearerToken *token,
                  Error *error);
bool bearer_read(FILE *file, const char *origin, BearerToken *token, Error *error);
