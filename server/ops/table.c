#include "server/ops/table.h"

#include <string.h>

#define OPS(X)                                                                                     \
    X(INSPECT)                                                                                     \
    X(COPY)                                                                                        \
    X(JOIN)                                                                                        \
    X(PHANTOM)                                                                                     \
    X(SIMULATE_SCAN)                                                                               \
    X(PROJECT)                                                                                     \
    X(BACKPROJECT)                                                                                 \
    X(PREPARE)                                                                                     \
    X(FIND_CENTER)                                                                                 \
    X(ALIGN)                                                                                       \
    X(CENTER_SWEEP)                                                                                \
    X(FBP)                                                                                         \
    X(SIRT)                                                                                        \
    X(CGLS)                                                                                        \
    X(TV)                                                                                          \
    X(TGV)                                                                                         \
    X(SPARSIFY)                                                                                    \
    X(DENSIFY)                                                                                     \
    X(CSR_FROM_PARTS)                                                                              \
    X(CSR_PARTS)                                                                                   \
    X(CSR_TRANSPOSE)                                                                               \
    X(SPMV)                                                                                        \
    X(SVD)                                                                                         \
    X(SYSTEM_MATRIX)                                                                               \
    X(DENOISE_TV)                                                                                  \
    X(DENOISE_TGV)                                                                                 \
    X(DENOISE_NLM)                                                                                 \
    X(MEDIAN)                                                                                      \
    X(MEAN)                                                                                        \
    X(KUWAHARA)                                                                                    \
    X(GAUSSIAN)                                                                                    \
    X(NORMALIZE_LOCAL)                                                                             \
    X(SOBEL)                                                                                       \
    X(STRUCTURE_TENSOR)                                                                            \
    X(CONVOLVE)                                                                                    \
    X(DECONVOLVE)                                                                                  \
    X(FFT)                                                                                         \
    X(GRADIENT)                                                                                    \
    X(DIVERGENCE)                                                                                  \
    X(EVALUATE)                                                                                    \
    X(STATS)                                                                                       \
    X(COMBINE_FRAMES)                                                                              \
    X(AFFINE)                                                                                      \
    X(RESAMPLE)                                                                                    \
    X(WARP)                                                                                        \
    X(STITCH)                                                                                      \
    X(LABEL)                                                                                       \
    X(DISTANCE_TRANSFORM)                                                                          \
    X(MATCH_TEMPLATE)                                                                              \
    X(TRACK_SPECKLE)

#define DECLARE(NAME) extern const Op NAME##_OP;
OPS(DECLARE)
#define LIST(NAME) &NAME##_OP,
static const Op *const TABLE[] = {OPS(LIST) NULL};

const Op *op_at(int index) {
    return TABLE[index];
}

const Op *op_find(const char *name, Error *error) {
    NearestName nearest = {.typed = name};
    for (int i = 0; TABLE[i]; i++) {
        if (strcmp(TABLE[i]->name, name) == 0) {
            return TABLE[i];
        }
        nearest_name_offer(&nearest, TABLE[i]->name);
    }
    error_set(error, ERROR_NO_SUCH_OP, "",
              "There is no op \"%.100s\". Did you mean \"%s\"? GET /v1/ops lists them all.", name,
              nearest.best);
    return NULL;
}

cJSON *op_describe(const Op *op) {
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "name", op->name);
    json_set_text(json, "summary", op->summary);
    json_set_text(json, "gives", op->gives);
    cJSON *params = cJSON_AddArrayToObject(json, "params");
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&op->params, i)); i++) {
        cJSON *row = json_append_object(params);
        json_set_text(row, "name", param->name);
        json_set_text(row, "type", param->type->name);
        json_set_text(row, "help", param->help);
        cJSON_AddBoolToObject(row, "required", param->required);
        json_set(row, "default", cJSON_Parse(param->fallback ? param->fallback : "null"));
        json_set(row, "schema", param->type->schema(param));
    }
    return json;
}

cJSON *ops_describe(void) {
    cJSON *json = cJSON_CreateObject();
    cJSON *ops = cJSON_AddArrayToObject(json, "ops");
    for (int i = 0; TABLE[i]; i++) {
        cJSON_AddItemToArray(ops, op_describe(TABLE[i]));
    }
    return json;
}
