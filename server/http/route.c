#include "server/http/route.h"

#include <stdio.h>
#include <string.h>

const Route *route_at(int index) {
    static const Route *const TABLES[] = {JOB_ROUTES, ARRAY_ROUTES, STATUS_ROUTES, PAGE_ROUTES};
    for (size_t table = 0; table < COUNT_OF(TABLES); table++) {
        for (const Route *route = TABLES[table]; route->path; route++) {
            if (index-- == 0) {
                return route;
            }
        }
    }
    return NULL;
}

static bool path_matches(const char *pattern, const char *path, Request *request) {
    const size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed] || strncmp(pattern, path, fixed) != 0) {
        return strcmp(pattern, path) == 0;
    }
    const size_t length = strcspn(path + fixed, "/");
    snprintf(request->name, sizeof request->name, "%.*s", (int)length, path + fixed);
    return length > 0 && strcmp(strchr(pattern, '}') + 1, path + fixed + length) == 0;
}

const Route *route_find(const char *method, const char *path, Request *request, ShortText *allowed,
                        Error *error) {
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    const Route *route = NULL;
    for (int i = 0; (route = route_at(i)); i++) {
        if (!path_matches(route->path, path, request)) {
            continue;
        }
        if (strcmp(route->method, method) == 0) {
            allowed->text[0] = '\0';
            return route;
        }
        text_append(allowed->text, sizeof allowed->text, "%s%s", allowed->text[0] ? ", " : "",
                    route->method);
    }
    if (allowed->text[0]) {
        error_set(error, ERROR_METHOD_NOT_ALLOWED, "", "%.200s takes %s, not %.20s.", path,
                  allowed->text, method);
    } else {
        error_set(error, ERROR_NO_SUCH_ROUTE, "",
                  "There is no route %.200s. /openapi.json lists the routes, and /v1/ops the ops.",
                  path);
    }
    return NULL;
}

int http_status_of(ErrorCode code) {
    switch (code) {
    case ERROR_MALFORMED_JSON:
    case ERROR_MALFORMED_NPY:
    case ERROR_MALFORMED_VALUE:
    case ERROR_UNKNOWN_PARAMETER:
    case ERROR_REPEATED_PARAMETER:
    case ERROR_MISSING_PARAMETER:
        return 400;
    case ERROR_UNAUTHORIZED:
        return 401;
    case ERROR_FOREIGN_ORIGIN:
    case ERROR_OUTSIDE_DATA_ROOTS:
    case ERROR_PERMISSION_DENIED:
        return 403;
    case ERROR_NO_SUCH_ROUTE:
    case ERROR_NO_SUCH_OP:
    case ERROR_NO_SUCH_JOB:
    case ERROR_NO_SUCH_ARRAY:
    case ERROR_NO_SUCH_FILE:
    case ERROR_NO_SUCH_DATASET:
        return 404;
    case ERROR_METHOD_NOT_ALLOWED:
        return 405;
    case ERROR_WOULD_OVERWRITE:
        return 409;
    case ERROR_TOO_LARGE:
        return 413;
    case ERROR_INVALID_VALUE:
    case ERROR_SHAPE_MISMATCH:
    case ERROR_UNSUPPORTED_TYPE:
    case ERROR_AMBIGUOUS_DATASET:
    case ERROR_UNREADABLE_FILE:
    case ERROR_FILE_CHANGED:
    case ERROR_NO_SIGNAL:
        return 422;
    case ERROR_QUEUE_FULL:
        return 429;
    case ERROR_STOPPING:
        return 503;
    case ERROR_OUT_OF_MEMORY:
    case ERROR_DISK_FULL:
        return 507;
    case ERROR_CANCELLED:
    case ERROR_IO:
    case ERROR_DEVICE:
        break;
    }
    return 500;
}
