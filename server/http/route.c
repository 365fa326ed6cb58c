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
