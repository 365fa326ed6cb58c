// The HTTP server. Each connection has a thread, so that a client that waits for a job or moves a
// large array holds up no other.
#pragma once

#include "server/ops/service.h"

typedef struct HttpServer HttpServer;

typedef struct {
    int socket;        // listening; the server takes it over
    const char *token; // or NULL
    int64_t largest_body, most_connections, idle_seconds;
} HttpOptions;

HttpServer *http_start(Service *service, const HttpOptions *options, Error *error);
// Gives requests under way a moment to be answered, then closes all connections.
void http_stop(HttpServer *server);
