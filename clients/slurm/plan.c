#include "clients/slurm/plan.h"

#include "clients/common/job.h"
#include "lib/base/numbers.h"

#include <inttypes.h>
#include <math.h>

#define SAMPLED_SLICES 32
#define RANGE_MARGIN 0.1 // to each side, for the slices that were not sampled

static int64_t slice_count(const cJSON *plan) {
    return (int64_t)cJSON_GetNumberValue(
        cJSON_GetArrayItem(json_get(json_get(plan, "result"), "shape"), 0));
}

ShortText slices_text(Range slices) {
    ShortText text = {""};
    text_append(text.text, sizeof text.text, "%" PRId64 ":%" PRId64 ":%" PRId64, slices.start,
                slices.start + slices.count * slices.step, slices.step);
    return text;
}

Share plan_share(const Ledger *ledger, const cJSON *plan, int64_t part) {
    const int64_t count = slice_count(plan);
    const int64_t halo = (int64_t)json_number(json_get(plan, "result"), "halo");
    const int64_t first = count * part / ledger_parts(ledger);
    const int64_t end = count * (part + 1) / ledger_parts(ledger);
    const int64_t first_made = max64(first - halo, 0);
    return (Share){range_of(first, end - first),
                   range_of(first_made, min64(end + halo, count) - first_made)};
}

bool plan_check_inputs(const Ledger *ledger, const cJSON *plan, const cJSON *job, Error *error) {
    return cJSON_Compare(json_get(json_get(plan, "result"), "fingerprint"),
                         json_get(json_get(job, "result"), "fingerprint"), true) ||
           FAIL(
               error, ERROR_FILE_CHANGED,
               "The input has changed since the work in %s began. Delete that folder, and run this "
               "again.",
               ledger->folder.text);
}

// What the dry run found takes the place of "auto" and of the defaults that depend on the data.
// Sources stay as they were given.
static cJSON *settled_params(const cJSON *given, const cJSON *job) {
    cJSON *params = cJSON_Duplicate(given, true);
    JSON_EACH(used, json_get(job, "params")) {
        const cJSON *found = json_get(json_get(job, "result"), used->string);
        if (json_is_text(json_get(job, "params"), used->string, "auto") && cJSON_IsNumber(found)) {
            json_set(params, used->string, cJSON_Duplicate(found, true));
        } else if (!json_get(given, used->string) && !cJSON_IsNull(used) && !cJSON_IsObject(used)) {
            json_set(params, used->string, cJSON_Duplicate(used, true));
        }
    }
    cJSON_DeleteItemFromObjectCaseSensitive(params, "dry_run");
    return params;
}

static bool settle_range(Connection *connection, const Ledger *ledger, cJSON *plan, Error *error) {
    const cJSON *output = json_get(ledger->order, "output");
    if (!json_get(output, "dtype") || json_is_text(output, "dtype", "float32") ||
        json_get(output, "range")) {
        json_set(plan, "range", cJSON_Duplicate(json_get(output, "range"), true));
        return true;
    }
    const int64_t step = divide_up(slice_count(plan), SAMPLED_SLICES);
    cJSON *body = cJSON_Duplicate(json_get(plan, "params"), true);
    json_set_text(body, "slices", slices_text((Range){step / 2, step, SAMPLED_SLICES}).text);
    json_set_text(body, "output", "sample");
    if (step > 1 && json_get(body, "couple_slices")) { // they are no neighbours
        json_set(body, "couple_slices", cJSON_CreateFalse());
    }
    cJSON *sample = job_run(connection, json_text(ledger->order, "op"), body, NULL, error);
    cJSON *question = cJSON_Parse("{\"input\": \"sample\"}");
    cJSON *stats =
        job_succeeded(sample, error) ? job_run(connection, "stats", question, NULL, error) : NULL;
    const bool ok = job_succeeded(stats, error);
    if (ok) {
        const double low = json_number(json_get(stats, "result"), "min");
        const double high = json_number(json_get(stats, "result"), "max");
        const double margin = step > 1 ? RANGE_MARGIN * (high - low) : 0;
        json_set(
            plan, "range",
            cJSON_CreateDoubleArray(
                (double[]){low - margin, high > low ? high + margin : low + fmax(fabs(low), 1)},
                2));
    }
    cJSON_Delete(stats);
    cJSON_Delete(question);
    cJSON_Delete(sample);
    cJSON_Delete(body);
    return ok;
}

static bool write_plan(Connection *connection, const Ledger *ledger, cJSON *job, Error *error) {
    if (cJSON_GetArraySize(json_get(json_get(job, "result"), "shape")) != 3) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "input",
                       "One sinogram gives one slice, which cannot be split. Leave --slurm out.");
    }
    json_set(job, "params", settled_params(json_get(ledger->order, "params"), job));
    return settle_range(connection, ledger, job, error) &&
           ledger_write(ledger, "plan", RECORD, job, error);
}

bool plan_make(Connection *connection, const Ledger *ledger, Error *error) {
    cJSON *plan = ledger_read(ledger, "plan", RECORD);
    cJSON *body = cJSON_Duplicate(json_get(plan ? plan : ledger->order, "params"), true);
    json_set(body, "dry_run", cJSON_CreateTrue());
    // So that it is checked now, and not after the parts have waited their turn.
    json_set(body, "output", cJSON_Duplicate(json_get(ledger->order, "output"), true));
    cJSON *job = job_run(connection, json_text(ledger->order, "op"), body, NULL, error);
    const bool ok =
        job_succeeded(job, error) && (plan ? plan_check_inputs(ledger, plan, job, error)
                                           : write_plan(connection, ledger, job, error));
    cJSON_Delete(job);
    cJSON_Delete(body);
    cJSON_Delete(plan);
    return ok;
}
