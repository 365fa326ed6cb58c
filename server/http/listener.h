// The listening socket.
#pragma once

#include "lib/base/text.h"

typedef struct {
    int socket;
    ShortText address; // HOST:PORT, with the port that was really bound
} Listener;

// `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free port.
bool listener_open(Listener *listener, const char *address, bool loopback_only, Error *error);
