// HTTP to the daemon that the options name, or else to a private one. A refusal becomes an Error
// with the daemon's code and words; a daemon that does not answer is ERROR_STOPPING.
#pragma once

#include "clients/common/options.h"
#include "lib/json/json.h"

#include <stdio.h>

typedef struct Connection Connection;

Connection *connection_open(const Options *options, Error *error);
void connection_close(Connection *connection);

// `body` may be NULL. A job is given whatever its state. The caller deletes the reply.
cJSON *connection_ask(Connection *connection, const char *method, const char *path,
                      const cJSON *body, Error *error);
// These three stop at an interrupt. A poll is a GET that also fails after a minute of silence.
cJSON *connection_poll(Connection *connection, const char *path, Error *error);
cJSON *connection_upload(Connection *connection, const char *path, FILE *from, Error *error);
bool connection_download(Connection *connection, const char *path, FILE *to, Error *error);

typedef struct {
    char text[4096];
} Address;

// Appends `start` as it is, and then `text` escaped.
void address_append(Address *address, const char *start, const char *text);
Address address_of(const char *start, const char *text);
// Fills the error from a reply's or a job's `error` member. Always false.
bool error_from_json(const cJSON *holder, Error *error);
