#include "server/http/exchange.h"

#include "lib/base/system.h"
#include "server/common/log.h"
#include "server/http/route.h"

#include <stdlib.h>
#include <string.h>

// A reply cannot be sent during a body. After a refusal, a body up to this size is read and
// dropped, because many clients read no reply until they have sent the whole body.
#define LARGEST_DRAINED_BODY (256 * MIB)

struct Exchange {
    Access *access;
    bool begun, refused;
    bool is_last; // whether the connection closes after the reply
    int64_t drained, most_drained;
    Error error;
    ShortText allowed;
    const Route *route;
    Request request;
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
    cJSON_AddItemToObject(exchange->request.query, name, value);
    return MHD_YES;
}

static bool read_query(struct MHD_Connection *connection, Exchange *exchange, Error *error) {
    const ParamSet set = {{exchange->route->query}};
    cJSON *given = exchange->request.query = cJSON_CreateObject();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_query_value, exchange);
    const bool ok = params_check(&set, given, "The query", error);
    exchange->request.query = params_complete(&set, given);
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
        char *grown = realloc(request->body, 2 * length);
        if (!grown) {
            return FAIL(error, ERROR_OUT_OF_MEMORY,
                        "The system has no memory for the request's body.");
        }
        request->body = grown;
        exchange->body_capacity = 2 * length;
    }
    memcpy(request->body + request->body_length, bytes, count);
    request->body_length = length;
    return true;
}

// An upload that fails gives up its memory at once. If the cause is other work, its client can
// learn that only from the reply, so the rest is read, up to the size of both budgets.
static void refuse_body(struct MHD_Connection *connection, Exchange *exchange) {
    Request *request = &exchange->request;
    const ErrorCode code = exchange->error.code;
    if (request->upload && (code == ERROR_OUT_OF_MEMORY || code == ERROR_TOO_SLOW)) {
        exchange->most_drained = max64(
            exchange->most_drained,
            min64(declared_length(connection),
                  request->service->host.limit + request->service->pipeline.device->budget.limit));
    }
    exchange->refused = true;
    npy_upload_free(request->upload);
    request->upload = NULL;
    store_name_holders(request->service->store, &exchange->error);
}

static ssize_t read_download(void *download, uint64_t position, char *to, size_t most) {
    (void)position;
    Error error;
    const int64_t count = npy_download_read(download, to, (int64_t)most, &error);
    if (count < 0) {
        log_line("a download broke off: %s", error.message);
    }
    return count > 0 ? count : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void free_download(void *download) {
    npy_download_free(download);
}

static struct MHD_Response *response_of(const Reply *reply) {
    if (reply->download) {
        struct MHD_Response *response = MHD_create_response_from_callback(
            (uint64_t)npy_download_length(reply->download), 256 * KIB, read_download,
            reply->download, free_download);
        if (!response) {
            npy_download_free(reply->download);
        }
        return response;
    }
    char *bytes = reply->json ? json_print(reply->json) : reply->bytes;
    size_t length = reply->length;
    if (reply->json && bytes) { // a newline takes the place of the NUL, for the sake of terminals
        length = strlen(bytes) + 1;
        bytes[length - 1] = '\n';
    }
    cJSON_Delete(reply->json);
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer(length, bytes, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(bytes);
    }
    return response;
}

// Frees what the reply holds.
static enum MHD_Result send_reply(struct MHD_Connection *connection, const Exchange *exchange,
                                  const Reply *reply) {
    struct MHD_Response *response = response_of(reply);
    if (!response) {
        return MHD_NO;
    }
    const struct {
        const char *name, *value;
    } headers[] = {
        {"Content-Type", reply->content_type ? reply->content_type : "application/json"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Location", reply->location},
        {"X-Window", reply->window},
        {"Content-Security-Policy", reply->policy ? reply->policy : ""},
        {"Connection", exchange->is_last ? "close" : ""},
        {"Retry-After", reply->status == 429 ? "1" : ""},
        {"WWW-Authenticate", reply->status == 401 ? "Bearer" : ""},
        {"Allow", reply->status == 401 ? "" : exchange->allowed.text},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (headers[i].value[0]) {
            MHD_add_response_header(response, headers[i].name, headers[i].value);
        }
    }
    const enum MHD_Result result =
        MHD_queue_response(connection, (unsigned)reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(struct MHD_Connection *connection, Exchange *exchange) {
    const Route *route = exchange->route;
    Reply reply = {.status = 200, .content_type = exchange->refused ? NULL : route->content_type};
    if (exchange->refused || !route->handle(&exchange->request, &reply, &exchange->error)) {
        if (!exchange->refused) {
            store_name_holders(exchange->request.service->store, &exchange->error);
        }
        cJSON_Delete(reply.json);
        reply = (Reply){.status = error_status(exchange->error.code), .json = cJSON_CreateObject()};
        json_set(reply.json, "error", json_error(&exchange->error));
    }
    // Free the upload before replying, so that the client's next job finds the array unpinned.
    npy_upload_free(exchange->request.upload);
    exchange->request.upload = NULL;
    return send_reply(connection, exchange, &reply);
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
    if (!exchange->refused && !take_body(exchange, bytes, *count, &exchange->error)) {
        refuse_body(connection, exchange);
    }
    exchange->drained += exchange->refused ? (int64_t)*count : 0;
    *count = 0;
    return exchange->drained > exchange->most_drained ? MHD_NO : MHD_YES;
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
    exchange->most_drained = LARGEST_DRAINED_BODY;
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
    cJSON_Delete(exchange->request.query);
    free(exchange->request.body);
    free(exchange);
}
