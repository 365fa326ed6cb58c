// The HTTP server. Each connection has a thread, so that a client that waits for a job or moves a
// large array holds up no other.
#pragma once

#include "server/http/credentials.h"
#include "server/jobs/service.h"

typedef struct HttpServer HttpServer;

// Takes over the listening socket. The credentials must outlive the server. Without a token,
// it serves only its own user and root unless `serves_all_users`.
HttpServer *http_start(Service *service, int socket, const Credentials *credentials,
                       bool serves_all_users, Error *error);
// Gives requests under way a moment to be answered, then closes all connections.
void http_stop(HttpServer *server);
