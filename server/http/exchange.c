#include "server/http/exchange.h"

#include "lib/base/system.h"
#include "server/http/respond.h"

#include <stdlib.h>
#include <string.h>

// A reply cannot be sent during a body. After a refusal, one up to this size is read and dropped,
// since many clients look for no reply until they have sent it all.
#define LARGEST_DRAINED_BODY (256 * MIB)

struct Exchange {
    Access *access;
    bool begun, refused;
    bool is_last; // on its connection
    int64_t drained;
    Error error;
    ShortText allowed;
    const Route *route;
    Request request;
    cJSON *query;
    char *body;
    size_t body_capacity;
};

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

static bool begin(struct MHD_Connection *connection, const char *method, const char *path,
                  Exchange *exchange, Error *error) {
    Request *request = &exchange->request;
    const Limits *limits = &request->service->options.limits;
    request->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const Route *route = exchange->route =
        route_find(method, path, request, &exchange->allowed, error);
    const AccessHeaders headers = {header(connection, "Authorization"),
                                   header(connection, "Origin"), header(connection, "Host")};
    if (!access_check(exchange->access, request->socket, &headers, route && route->is_public,
                      error) ||
        !route || !read_query(connection, exchange, error)) {
        return false;
    }
    if (route->body != BODY_NPY) {
        return limits_check_body(limits, declared_length(connection), error);
    }
    return array_name_check(request->name, error) &&
           (request->upload = npy_upload_new(request->service->store, limits,
                                             declared_length(connection), error));
}

static bool take_body(Exchange *exchange, const char *bytes, size_t count, Error *error) {
    Request *request = &exchange->request;
    if (request->upload) {
        return npy_upload_feed(request->upload, bytes, (int64_t)count, error);
    }
    const size_t length = request->body_length + count;
    if (!limits_check_body(&request->service->options.limits, (int64_t)length, error)) {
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
    Reply reply = {.status = 200, .is_last = exchange->is_last};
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
    return respond_with_error(connection, &exchange->error, exchange->allowed.text,
                              exchange->is_last);
}

enum MHD_Result exchange_step(Exchange *exchange, struct MHD_Connection *connection,
                              const char *method, const char *path, const char *bytes,
                              size_t *count) {
    if (!exchange->begun) {
        exchange->begun = true;
        exchange->refused =
            exchange->refused || !begin(connection, method, path, exchange, &exchange->error);
        const bool at_once =
            header(connection, "Expect") || declared_length(connection) > LARGEST_DRAINED_BODY;
        return exchange->refused && at_once ? answer(connection, exchange) : MHD_YES;
    }
    if (*count == 0) {
        return answer(connection, exchange);
    }
    exchange->refused = exchange->refused || !take_body(exchange, bytes, *count, &exchange->error);
    exchange->drained += exchange->refused ? (int64_t)*count : 0;
    *count = 0;
    return exchange->drained > LARGEST_DRAINED_BODY ? MHD_NO : MHD_YES;
}

Exchange *exchange_new(Service *service, Access *access, const char *address,
                       const Error *refusal) {
    Error unused;
    Exchange *exchange = allocate(1, sizeof *exchange, &unused);
    if (!exchange) {
        return NULL;
    }
    exchange->request.service = service;
    exchange->access = access;
    exchange->is_last = refusal != NULL;
    if (strstr(address, "%00")) {
        exchange->refused = true;
        error_set(&exchange->error, ERROR_MALFORMED_VALUE, "", "An address cannot hold %%00.");
    } else if (refusal && strcmp(address, "/v1/health") != 0) {
        exchange->refused = true;
        exchange->error = *refusal;
    }
    return exchange;
}

void exchange_free(Exchange *exchange) {
    npy_upload_free(exchange->request.upload);
    cJSON_Delete(exchange->query);
    free(exchange->body);
    free(exchange);
}
