#include "server/http/server.h"

#include "lib/base/system.h"
#include "server/http/access.h"
#include "server/http/respond.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A reply cannot be sent during a body. After a refusal, one up to this size is read and dropped,
// since many clients look for no reply until they have sent it all.
#define LARGEST_DRAINED_BODY (256 * MIB)

struct HttpServer {
    Service *service;
    HttpOptions options;
    struct MHD_Daemon *daemon;
    _Atomic int exchanges;
};

// One request on its way in.
typedef struct {
    bool begun, refused;
    Error error;
    ShortText allowed;
    const Route *route;
    Request request;
    cJSON *query;
    char *body;
    size_t body_capacity;
} Exchange;

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static int64_t declared_length(struct MHD_Connection *connection) {
    const char *text = header(connection, "Content-Length");
    int64_t length = -1;
    return text && parse_integer(text, &length) ? length : -1;
}

// Query values are text; those of numeric parameters become numbers, and empty ones nulls.
static enum MHD_Result add_query_value(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *text) {
    (void)kind;
    const Exchange *exchange = context;
    const Param *param = params_find(&(ParamSet){{exchange->route->query}}, name);
    double number = 0;
    cJSON *value = NULL;
    if (!text || !text[0]) {
        value = cJSON_CreateNull();
    } else if (param && param->type != &TEXT_TYPE && parse_finite(text, &number)) {
        value = cJSON_CreateNumber(number);
    } else {
        value = cJSON_CreateString(text);
    }
    cJSON_AddItemToObject(exchange->query, name, value);
    return MHD_YES;
}

static bool read_query(struct MHD_Connection *connection, Exchange *exchange, Error *error) {
    const ParamSet set = {{exchange->route->query}};
    cJSON *given = exchange->query = cJSON_CreateObject();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_query_value, exchange);
    const bool ok = params_check(&set, given, "The query", error);
    exchange->request.query = exchange->query = params_complete(&set, given);
    cJSON_Delete(given);
    return ok;
}

static bool check_body_length(const HttpServer *server, int64_t length, Error *error) {
    return length <= server->options.largest_body ||
           FAIL(error, ERROR_TOO_LARGE,
                "The body is over the limit of %s. Upload long lists as arrays, or raise "
                "--max-body.",
                format_bytes(server->options.largest_body).text);
}

static bool begin(const HttpServer *server, struct MHD_Connection *connection, const char *method,
                  const char *path, Exchange *exchange, Error *error) {
    Request *request = &exchange->request;
    request->service = server->service;
    request->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const Route *route = exchange->route =
        route_find(method, path, request, &exchange->allowed, error);
    const AccessHeaders headers = {header(connection, "Authorization"),
                                   header(connection, "Origin"), header(connection, "Host")};
    if (!access_check(server->options.token, &headers, route && route->is_public, error) ||
        !route || !read_query(connection, exchange, error)) {
        return false;
    }
    if (route->body != BODY_NPY) {
        return check_body_length(server, declared_length(connection), error);
    }
    return array_name_check(request->name, error) &&
           (request->upload =
                npy_upload_new(server->service->store, declared_length(connection), error));
}

static bool take_body(const HttpServer *server, Exchange *exchange, const char *bytes, size_t count,
                      Error *error) {
    Request *request = &exchange->request;
    if (request->upload) {
        return npy_upload_feed(request->upload, bytes, (int64_t)count, error);
    }
    const size_t length = request->body_length + count;
    if (!check_body_length(server, (int64_t)length, error)) {
        return false;
    }
    if (length > exchange->body_capacity) {
        char *grown = realloc(exchange->body, 2 * length);
        if (!grown) {
            return FAIL(error, ERROR_OUT_OF_MEMORY,
                        "The system has no memory for the request's body.");
        }
        request->body = exchange->body = grown;
        exchange->body_capacity = 2 * length;
    }
    memcpy(exchange->body + request->body_length, bytes, count);
    request->body_length = length;
    return true;
}

static enum MHD_Result answer(struct MHD_Connection *connection, Exchange *exchange) {
    Reply reply = {.status = 200};
    const bool ok =
        !exchange->refused && exchange->route->handle(&exchange->request, &reply, &exchange->error);
    // Before the reply, so that the client's next job finds the array unpinned.
    npy_upload_free(exchange->request.upload);
    exchange->request.upload = NULL;
    if (ok) {
        return respond(connection, &reply,
                       reply.content_type ? reply.content_type : exchange->route->content_type);
    }
    cJSON_Delete(reply.json);
    return respond_with_error(connection, &exchange->error, exchange->allowed.text);
}

// Called once for the headers, once for each part of the body, and once more at its end.
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *count, void **state) {
    (void)version;
    const HttpServer *server = context;
    Exchange *exchange = *state;
    if (!exchange) {
        return MHD_NO;
    }
    if (!exchange->begun) {
        exchange->begun = true;
        exchange->refused = exchange->refused ||
                            !begin(server, connection, method, path, exchange, &exchange->error);
        const bool at_once =
            header(connection, "Expect") || declared_length(connection) > LARGEST_DRAINED_BODY;
        return exchange->refused && at_once ? answer(connection, exchange) : MHD_YES;
    }
    if (*count == 0) {
        return answer(connection, exchange);
    }
    exchange->refused =
        exchange->refused || !take_body(server, exchange, bytes, *count, &exchange->error);
    *count = 0;
    return MHD_YES;
}

// The only place that sees the address before it is decoded.
static void *on_address(void *context, const char *address, struct MHD_Connection *connection) {
    (void)connection;
    HttpServer *server = context;
    Error unused;
    Exchange *exchange = allocate(1, sizeof *exchange, &unused);
    if (exchange) {
        server->exchanges++;
        exchange->refused = strstr(address, "%00") != NULL;
        error_set(&exchange->error, ERROR_MALFORMED_VALUE, "", "An address cannot hold %%00.");
    }
    return exchange;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_RequestTerminationCode reason) {
    (void)connection, (void)reason;
    HttpServer *server = context;
    Exchange *exchange = *state;
    if (exchange) {
        npy_upload_free(exchange->request.upload);
        cJSON_Delete(exchange->query);
        free(exchange->body);
        free(exchange);
        *state = NULL;
        server->exchanges--;
    }
}

HttpServer *http_start(Service *service, const HttpOptions *options, Error *error) {
    HttpServer *server = allocate(1, sizeof *server, error);
    if (!server) {
        return NULL;
    }
    server->service = service;
    server->options = *options;
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server,
        MHD_OPTION_LISTEN_SOCKET, options->socket,
        MHD_OPTION_URI_LOG_CALLBACK, on_address, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->most_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)options->idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(256 * KIB),
        MHD_OPTION_END);
    // clang-format on
    if (!server->daemon) {
        error_set(error, ERROR_IO, "", "libmicrohttpd cannot start.");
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
