#include "server/ops/solver_params.h"

#include "server/ops/output.h"

#include <inttypes.h>
#include <string.h>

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

bool discard_if_slabs_disagree(Call *call, SeamCheck *seams, History *history, int64_t iterations) {
    const bool disagree = seams->disagree;
    seams_reset(seams);
    if (disagree) {
        outputs_close(call);
        memset(history->values, 0, (size_t)iterations * sizeof *history->values);
        *history = (History){.values = history->values};
    }
    return disagree;
}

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
