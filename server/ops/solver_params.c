#include "server/ops/solver_params.h"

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

void report_history(Call *call, const History *history) {
    json_set_integer(call->result, "iterations", history->count);
    json_set(call->result, "converged", cJSON_CreateBool(!history->unfinished));
    json_set(call->result, "history",
             history->count > 0 ? cJSON_CreateDoubleArray(history->values, (int)history->count)
                                : cJSON_CreateArray());
}
