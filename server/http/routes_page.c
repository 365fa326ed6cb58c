// The web page. Its files hold no data, so they need no token; the page asks for one.

#include "lib/base/embedded.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "server/http/route.h"

#include <string.h>

extern const EmbeddedFile WEB_FILES[];

// Even if a file's name were ever taken for markup, it could run nothing and send nothing away.
static const char POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

static const char *content_type_of(const char *name) {
    static const struct {
        const char *ending, *type;
    } TYPES[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (text_ends_with(name, TYPES[i].ending)) {
            return TYPES[i].type;
        }
    }
    return "text/plain; charset=utf-8";
}

static bool send_file(const Request *request, Reply *reply, Error *error) {
    const char *name = request->name[0] ? request->name : "index.html";
    const EmbeddedFile *file = WEB_FILES;
    while (file->name && strcmp(path_name(file->name), name) != 0) {
        file++;
    }
    if (!file->name) {
        return FAIL(error, ERROR_NO_SUCH_ROUTE, "The page has no file \"%.100s\". It is at /.",
                    name);
    }
    reply->length = strlen(file->source);
    reply->bytes = allocate((int64_t)reply->length + 1, 1, error);
    if (!reply->bytes) {
        return false;
    }
    memcpy(reply->bytes, file->source, reply->length);
    reply->content_type = content_type_of(name);
    reply->policy = POLICY;
    return true;
}

const Route PAGE_ROUTES[] = {
    {"GET", "/", "Give the web page.", send_file, .content_type = "text/html", .is_public = true},
    {"GET", "/page/{file}", "Give a script, a style sheet or the icon of the web page.", send_file,
     .content_type = "*/*", .is_public = true},
    {"GET", "/page/widgets/{file}", "Give a script of the web page's widgets.", send_file,
     .content_type = "text/javascript", .is_public = true},
    {0},
};
