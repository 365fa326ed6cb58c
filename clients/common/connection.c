#include "clients/common/connection.h"

#include "clients/common/private_daemon.h"
#include "clients/common/process.h"
#include "lib/base/bearer.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CONNECT_SECONDS 15L
#define POLL_SECONDS 60L

struct Connection {
    CURL *curl;
    struct curl_slist *headers;
    Address url;
    const char *ca_file;
    PrivateDaemon daemon;
    char cause[CURL_ERROR_SIZE];
};

void address_append(Address *address, const char *start, const char *text) {
    text_append(address->text, sizeof address->text, "%s", start);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        text_append(address->text, sizeof address->text,
                    isalnum(*at) || strchr("_-.", *at) ? "%c" : "%%%02X", *at);
    }
}

Address address_of(const char *start, const char *text) {
    Address address = {""};
    address_append(&address, start, text);
    return address;
}

bool error_from_json(const cJSON *holder, Error *error) {
    const cJSON *given = json_get(holder, "error");
    const char *message = json_text(given, "message");
    const char *field = json_text(given, "field");
    return FAIL_AT(error, error_code_named(json_text(given, "code")), field ? field : "", "%s",
                   message ? message : "The daemon gave no reason.");
}

// Leaves the token empty where none is given.
static bool find_token(const Options *options, BearerToken *token, Error *error) {
    if (!options->token_file) {
        const char *given = getenv("TOMOD_TOKEN");
        return !given || !given[0] ||
               bearer_parse(given, strlen(given), "TOMOD_TOKEN", token, error);
    }
    FILE *file = fopen(options->token_file, "re");
    if (!file) {
        return FAIL_ERRNO(error, errno, "Cannot read the token file %s", options->token_file);
    }
    const bool ok = bearer_read(file, options->token_file, token, error);
    fclose(file);
    return ok;
}

static bool add_token(Connection *connection, const Options *options, Error *error) {
    BearerToken given = {""};
    if (options->server && !find_token(options, &given, error)) {
        return false;
    }
    const char *token = options->server ? given.text : connection->daemon.token.text;
    if (token[0]) {
        Address header = {""};
        text_append(header.text, sizeof header.text, "Authorization: Bearer %s", token);
        connection->headers = curl_slist_append(NULL, header.text);
    }
    return true;
}

Connection *connection_open(const Options *options, Error *error) {
    Connection *connection = allocate(1, sizeof *connection, error);
    if (!connection ||
        !(options->server || private_daemon_start(&connection->daemon, options, error)) ||
        !add_token(connection, options, error) ||
        !((connection->curl = curl_easy_init()) ||
          FAIL(error, ERROR_IO, "libcurl cannot start."))) {
        connection_close(connection);
        return NULL;
    }
    const char *url = options->server ? options->server : connection->daemon.url.text;
    text_append(connection->url.text, sizeof connection->url.text, "%s%.*s",
                strstr(url, "://") ? "" : "http://", (int)strlen(url) - text_ends_with(url, "/"),
                url);
    connection->ca_file = options->ca_file;
    return connection;
}

void connection_close(Connection *connection) {
    if (connection) {
        curl_easy_cleanup(connection->curl);
        curl_slist_free_all(connection->headers);
        private_daemon_stop(&connection->daemon);
        free(connection);
    }
}

typedef struct {
    CURL *curl;
    FILE *wanted; // for the body of a good reply, or NULL
    FILE *text;   // for any other
    int write_failure;
} Reception;

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    Reception *reception = context;
    FILE *to = reception->wanted && status_of(reception->curl) == 200 ? reception->wanted
                                                                      : reception->text;
    const size_t written = fwrite(bytes, size, count, to);
    reception->write_failure = written < count ? errno : 0;
    return written;
}

static int stop_if_interrupted(void *context, curl_off_t a, curl_off_t b, curl_off_t c,
                               curl_off_t d) {
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return interrupted();
}

static CURL *begin(Connection *connection, const char *path, bool is_long) {
    CURL *curl = connection->curl;
    Address url = connection->url;
    text_append(url.text, sizeof url.text, "%s", path);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url.text);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, connection->headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->cause);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(512 * KIB));
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!is_long);
    if (connection->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, connection->ca_file);
    }
    const char *host = strstr(url.text, "://") + 3;
    if (text_starts_with(host, "127.") || text_starts_with(host, "localhost:") ||
        text_starts_with(host, "[::1]")) { // a site's proxy has a loopback of its own
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    return curl;
}

static bool has_sent_a_job(CURL *curl) {
    const char *method = NULL;
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_METHOD, &method);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    return sent > 0 && method && strcmp(method, "POST") == 0;
}

static bool explain(Connection *connection, CURLcode code, int write_failure, Error *error) {
    if (code == CURLE_ABORTED_BY_CALLBACK) {
        return FAIL(error, ERROR_CANCELLED, "Interrupted.");
    }
    if (write_failure) {
        return FAIL_ERRNO(error, write_failure, "Cannot write what the daemon sent");
    }
    if (connection->daemon.process) {
        return private_daemon_explain(&connection->daemon, error);
    }
    return FAIL(error, ERROR_STOPPING, "No answer from %.300s: %s. %s", connection->url.text,
                connection->cause[0] ? connection->cause : curl_easy_strerror(code),
                code == CURLE_PEER_FAILED_VERIFICATION ? "Give its certificate as --ca-file."
                : has_sent_a_job(connection->curl)
                    ? "The job may have been accepted. Look at tomo jobs before you send it again."
                    : "Is tomod running there?");
}

// With `wanted`, success gives an empty object.
static cJSON *perform(Connection *connection, FILE *wanted, Error *error) {
    char *text = NULL;
    size_t length = 0;
    Reception reception = {connection->curl, wanted, open_memstream(&text, &length), 0};
    if (!reception.text) {
        error_set_errno(error, errno, "Cannot take the daemon's reply");
        return NULL;
    }
    curl_easy_setopt(connection->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(connection->curl, CURLOPT_WRITEDATA, &reception);
    const CURLcode code = curl_easy_perform(connection->curl);
    const long status = status_of(connection->curl);
    fclose(reception.text);
    Error unused;
    cJSON *reply =
        wanted && status == 200 ? cJSON_CreateObject() : json_parse(text, length, &unused);
    free(text);
    if (code != CURLE_OK) {
        explain(connection, code, reception.write_failure, error);
    } else if (cJSON_IsObject(reply) && (status < 300 || json_get(reply, "state"))) {
        return reply;
    } else if (json_text(json_get(reply, "error"), "code")) {
        error_from_json(reply, error);
    } else {
        error_set(error, ERROR_STOPPING, "", "%.300s answers with HTTP %ld, but not as tomod does.",
                  connection->url.text, status);
    }
    cJSON_Delete(reply);
    return NULL;
}

cJSON *connection_ask(Connection *connection, const char *method, const char *path,
                      const cJSON *body, Error *error) {
    CURL *curl = begin(connection, path, false);
    // Not json_print: a file's name need not be UTF-8.
    char *text = body ? cJSON_PrintUnformatted(body) : NULL;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    // If a kept connection breaks, libcurl sends the request again, which could start a job twice.
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)(strcmp(method, "POST") == 0));
    if (text) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text);
    }
    cJSON *reply = perform(connection, NULL, error);
    free(text);
    return reply;
}

cJSON *connection_poll(Connection *connection, const char *path, Error *error) {
    curl_easy_setopt(begin(connection, path, true), CURLOPT_TIMEOUT, POLL_SECONDS);
    return perform(connection, NULL, error);
}

cJSON *connection_upload(Connection *connection, const char *path, FILE *from, Error *error) {
    CURL *curl = begin(connection, path, true);
    struct stat status;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, from);
    if (fstat(fileno(from), &status) == 0 && S_ISREG(status.st_mode)) {
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)status.st_size);
    }
    return perform(connection, NULL, error);
}

bool connection_download(Connection *connection, const char *path, FILE *to, Error *error) {
    begin(connection, path, true);
    cJSON *reply = perform(connection, to, error);
    cJSON_Delete(reply);
    return reply != NULL;
}
