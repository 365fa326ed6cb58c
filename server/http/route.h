// The route table, from which both dispatch and the OpenAPI document come.
#pragma once

#include "server/jobs/service.h"
#include "server/params/types.h"
#include "server/store/npy_stream.h"

typedef struct {
    Service *service;
    int socket;     // only to see who the client is, and whether it is still there
    char name[256]; // the part of the path that matched {...}
    cJSON *query;   // checked and complete
    char *body;
    size_t body_length;
    NpyUpload *upload; // in place of the body, for BODY_NPY
} Request;

// A handler sets one of `json`, `bytes` and `download`, and the server frees it.
typedef struct {
    int status; // 200 unless changed
    cJSON *json;
    void *bytes;
    size_t length;
    NpyDownload *download;
    char location[200]; // headers, if not empty
    char window[64];
    const char *content_type; // the route's unless changed; NULL for JSON
    const char *policy;       // Content-Security-Policy, if not NULL
} Reply;

typedef enum { BODY_NONE, BODY_JSON, BODY_NPY } BodyKind;

typedef struct {
    const char *method, *path;
    const char *summary;
    bool (*handle)(const Request *request, Reply *reply, Error *error);
    const Param *query;
    const char *content_type; // of a good reply; NULL for JSON
    BodyKind body;
    bool is_public; // needs no token, and is served to every user
} Route;

// Each table ends with a zeroed row.
extern const Route JOB_ROUTES[], ARRAY_ROUTES[], STATUS_ROUTES[], PAGE_ROUTES[];

// The handler that sends the OpenAPI document.
bool send_openapi(const Request *request, Reply *reply, Error *error);

// The route with an index from 0, or NULL past the last route.
const Route *route_at(int index);
// Sets request->name. On a wrong method, `allowed` lists the right methods.
const Route *route_find(const char *method, const char *path, Request *request, ShortText *allowed,
                        Error *error);
