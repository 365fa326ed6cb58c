#include "server/http/respond.h"

#include "server/common/log.h"

#include <stdlib.h>
#include <string.h>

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

typedef struct {
    const char *name, *value;
} Header;

static enum MHD_Result send_reply(struct MHD_Connection *connection, const Reply *reply,
                                  const char *content_type, Header extra) {
    struct MHD_Response *response = response_of(reply);
    if (!response) {
        return MHD_NO;
    }
    const Header headers[] = {
        {"Content-Type", content_type ? content_type : "application/json"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Location", reply->location},
        {"X-Window", reply->window},
        {"Content-Security-Policy", reply->policy ? reply->policy : ""},
        {"Connection", reply->is_last ? "close" : ""},
        {"Retry-After", reply->status == 429 ? "1" : ""},
        extra,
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

enum MHD_Result respond(struct MHD_Connection *connection, const Reply *reply,
                        const char *content_type) {
    return send_reply(connection, reply, content_type, (Header){"", ""});
}

enum MHD_Result respond_with_error(struct MHD_Connection *connection, const Error *error,
                                   const char *allowed, bool is_last) {
    const Reply reply = {
        .status = error_status(error->code), .json = cJSON_CreateObject(), .is_last = is_last};
    json_set(reply.json, "error", json_error(error));
    return send_reply(connection, &reply, NULL,
                      error->code == ERROR_UNAUTHORIZED ? (Header){"WWW-Authenticate", "Bearer"}
                                                        : (Header){"Allow", allowed});
}
