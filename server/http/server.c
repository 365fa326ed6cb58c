#include "server/http/server.h"

#include "lib/base/system.h"
#include "server/http/exchange.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// This many connections over the limit are accepted briefly, to be told why they are refused.
#define SURPLUS_CONNECTIONS 64
#define SURPLUS_SECONDS 2U

struct HttpServer {
    Service *service;
    Access access; // what each connection starts with
    struct MHD_Daemon *daemon;
    _Atomic int64_t admitted;
    _Atomic int exchanges;
};

typedef struct {
    _Atomic bool is_admitted;
    Access access;
} Client;

static bool admit(HttpServer *server, Client *client, struct MHD_Connection *connection) {
    const Limits *limits = &server->service->options.limits;
    if (!client->is_admitted) {
        client->is_admitted = ++server->admitted <= limits->connections;
        server->admitted -= !client->is_admitted;
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                  client->is_admitted ? (unsigned)limits->idle_seconds
                                                      : SURPLUS_SECONDS);
    }
    return client->is_admitted;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    HttpServer *server = context;
    Client *client = *state;
    Error unused;
    if (event == MHD_CONNECTION_NOTIFY_STARTED && (client = allocate(1, sizeof *client, &unused))) {
        *state = client;
        client->access = server->access;
        admit(server, client, connection);
    } else if (event == MHD_CONNECTION_NOTIFY_CLOSED && client) {
        server->admitted -= client->is_admitted;
        free(client);
    }
}

// The only place that sees the address before it is decoded.
static void *on_address(void *context, const char *address, struct MHD_Connection *connection) {
    HttpServer *server = context;
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client) {
        return NULL;
    }
    Error refusal;
    const bool is_admitted =
        admit(server, client, connection) ||
        FAIL(&refusal, ERROR_TOO_MANY_CONNECTIONS,
             "%" PRId64 " clients are connected, which is the limit. Try again later, or raise "
             "--max-connections.",
             server->service->options.limits.connections);
    Exchange *exchange =
        exchange_new(server->service, &client->access, address, is_admitted ? NULL : &refusal);
    server->exchanges += exchange != NULL;
    return exchange;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *count, void **state) {
    (void)context, (void)version;
    return *state ? exchange_step(*state, connection, method, path, bytes, count) : MHD_NO;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_RequestTerminationCode reason) {
    (void)connection, (void)reason;
    HttpServer *server = context;
    if (*state) {
        exchange_free(*state);
        *state = NULL;
        server->exchanges--;
    }
}

// The usual soft limit of 1024 is there for select(), which is not used.
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

HttpServer *http_start(Service *service, int socket, const Credentials *credentials,
                       bool serves_all_users, Error *error) {
    HttpServer *server = allocate(1, sizeof *server, error);
    if (!server) {
        return NULL;
    }
    server->service = service;
    server->access =
        (Access){credentials->token ? credentials->token->text : NULL, serves_all_users};
    allow_all_descriptors();
    const Limits *limits = &service->options.limits;
    const bool has_tls = credentials->certificate != NULL;
    const struct MHD_OptionItem tls[] = {
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, credentials->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, credentials->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL}};
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_address, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(limits->connections + SURPLUS_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)limits->idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(256 * KIB),
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    if (!server->daemon) {
        error_set(error, ERROR_IO, "", "libmicrohttpd cannot start.%s",
                  has_tls ? " Check that --tls-key is the key of --tls-certificate." : "");
        free(server);
        return NULL;
    }
    return server;
}

void http_stop(HttpServer *server) {
    for (int waited_ms = 0; server->exchanges > 0 && waited_ms < 1000; waited_ms++) {
        usleep(1000);
    }
    MHD_stop_daemon(server->daemon);
    free(server);
}
