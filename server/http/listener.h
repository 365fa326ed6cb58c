// The listening socket.
#pragma once

#include "lib/base/text.h"

typedef struct {
    int socket;
    ShortText address; // HOST:PORT, with the port that it really has
} Listener;

// `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
bool listener_open(Listener *listener, const char *address, bool loopback_only, Error *error);
