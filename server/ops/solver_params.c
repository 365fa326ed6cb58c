#include "server/ops/solver_params.h"

#include <inttypes.h>

const Param ISOTROPIC_PARAM[] = {
    {"isotropic", &BOOLEAN_TYPE, .fallback = "true",
     .help = "Penalise the gradient's length, and not the sum of its components' magnitudes."},
    {0},
};

const Param ALPHA_PARAM[] = {
    {"alpha", &NUMBER_TYPE, .fallback = "2", .least = 0.01, .most = 1000,
     .help =
         "The weight of the second-order term, relative to lambda. The larger, the more like tv."},
    {0},
};

void report_history(Call *call, const History *history, bool should_converge) {
    json_set_integer(call->result, "iterations", history->count);
    cJSON_AddBoolToObject(call->result, "converged", !history->unfinished);
    cJSON *values = cJSON_AddArrayToObject(call->result, "history");
    for (int64_t i = 0; i < history->count; i++) {
        cJSON_AddItemToArray(values, cJSON_CreateNumber(history->values[i]));
    }
    if (history->unfinished && should_converge) {
        call_warn(call,
                  "Some slices were still changing after %" PRId64
                  " iterations. Raise \"iterations\" to get nearer the minimiser.",
                  history->count);
    }
}
