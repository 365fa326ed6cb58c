#include "server/jobs/claims.h"

#include "server/params/places.h"

#include <fnmatch.h>
#include <string.h>

static void add_claims(const DataRoots *roots, const cJSON *value, cJSON *claims) {
    const char *file = json_text(value, "file");
    const char *name = cJSON_IsString(value) ? value->valuestring : json_text(value, "array");
    Path path;
    Error unused; // the job reports it
    if (file && path_resolve(roots, file, &path, &unused)) {
        path_drop_final_slashes(&path);
        cJSON_AddItemToArray(claims, cJSON_CreateString(path.text));
    } else if (name) {
        cJSON_AddItemToArray(claims, cJSON_CreateString(name));
    }
}

void claims_list(const Op *op, const DataRoots *roots, JobOrder *order) {
    order->reads = cJSON_CreateArray();
    order->writes = cJSON_CreateArray();
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&op->params, i)); i++) {
        const cJSON *value = json_get(order->params, param->name);
        if (param->type == &SINK_TYPE) {
            add_claims(roots, value, order->writes);
        } else if (takes_a_source(param->type)) {
            add_claims(roots, value, order->reads);
        } else if (holds_sources(param->type)) {
            JSON_EACH(member, value) {
                add_claims(roots, member, order->reads);
            }
        }
    }
}

bool claims_have_a_file(const cJSON *claims) {
    return claims_touch(claims, EVERY_FILE);
}

// Only the last part of a claim can be a pattern; a folder's name may hold brackets.
static bool covers(const char *claim, const char *path) {
    const size_t length = strlen(claim);
    const char *slash = strrchr(claim, '/');
    const size_t folder = slash ? (size_t)(slash - claim) + 1 : 0;
    return (strncmp(claim, path, length) == 0 && (!path[length] || path[length] == '/')) ||
           (strncmp(claim, path, folder) == 0 && fnmatch(claim + folder, path + folder, 0) == 0);
}

bool claims_touch(const cJSON *claims, const char *claim) {
    JSON_EACH(other, claims) {
        if (covers(other->valuestring, claim) || covers(claim, other->valuestring)) {
            return true;
        }
    }
    return false;
}

bool claims_overlap(const cJSON *a, const cJSON *b) {
    JSON_EACH(claim, b) {
        if (claims_touch(a, claim->valuestring)) {
            return true;
        }
    }
    return false;
}

bool claims_conflict(const JobOrder *a, const JobOrder *b) {
    return claims_overlap(a->writes, b->reads) || claims_overlap(a->writes, b->writes) ||
           claims_overlap(b->writes, a->reads);
}
