// The daemon's secrets, read from their files once at the start.
#pragma once

#include "lib/base/bearer.h"

// Each member is NULL if it is not configured. The certificate and the key are PEM.
typedef struct {
    BearerToken *token;
    char *certificate, *key;
} Credentials;

// An empty path means no such file. Release the credentials whether or not this succeeds.
bool credentials_read(Credentials *credentials, const char *token_file,
                      const char *certificate_file, const char *key_file, Error *error);
void credentials_release(Credentials *credentials);
