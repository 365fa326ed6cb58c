// The daemon's secrets, read from their files once at the start.
#pragma once

#include "lib/base/bearer.h"

// Each is NULL where there is none. The certificate and the key are PEM.
typedef struct {
    BearerToken *token;
    char *certificate, *key;
} Credentials;

// An empty path stands for none. Release them whether or not this succeeds.
bool credentials_read(Credentials *credentials, const char *token_file,
                      const char *certificate_file, const char *key_file, Error *error);
void credentials_release(Credentials *credentials);
