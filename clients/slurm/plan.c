#include "clients/slurm/plan.h"

#include "clients/common/catalogue.h"
#include "clients/common/job.h"
#include "clients/slurm/findings.h"
#include "lib/array/selection.h"
#include "lib/base/numbers.h"

#include <math.h>

#define SAMPLED_SLICES 32
#define RANGE_MARGIN 0.1 // to each side, for the slices that were not sampled

static int64_t slice_count(const cJSON *plan) {
    return (int64_t)cJSON_GetNumberValue(
        cJSON_GetArrayItem(json_get(json_get(plan, "result"), "shape"), 0));
}

ShortText plan_slices(const cJSON *plan, Range slices) {
    const Range picked = {(int64_t)json_number(plan, "first_slice"),
                          (int64_t)json_number(plan, "slice_step"), slice_count(plan)};
    return range_text(json_get(plan, "slice_step") ? range_narrow(picked, slices) : slices);
}

Share plan_share(const Ledger *ledger, const cJSON *plan, int64_t part) {
    const int64_t count = slice_count(plan);
    // A part of one slice would not know how far apart the slices are.
    const int64_t parts = clamp64(count / 2, 1, ledger_parts(ledger));
    const int64_t halo = (int64_t)json_number(json_get(plan, "result"), "halo");
    const int64_t first = count * min64(part, parts) / parts;
    const int64_t end = count * min64(part + 1, parts) / parts;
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

static bool settle_range(Connection *connection, const Ledger *ledger, cJSON *plan, Error *error) {
    const cJSON *output = json_get(ledger->order, "output");
    if (!json_get(output, "dtype") || json_is_text(output, "dtype", "float32") ||
        json_get(output, "range")) {
        json_set(plan, "range", cJSON_Duplicate(json_get(output, "range"), true));
        return true;
    }
    const int64_t step = divide_up(slice_count(plan), SAMPLED_SLICES);
    cJSON *body = cJSON_Duplicate(json_get(plan, "params"), true);
    const Range sampled = {step / 2, step, divide_up(slice_count(plan) - step / 2, step)};
    json_set_text(body, "slices", plan_slices(plan, sampled).text);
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

// The caller deletes the job. It is NULL if the dry run failed.
static cJSON *dry_run(Connection *connection, const Ledger *ledger, const cJSON *params,
                      Error *error) {
    cJSON *body = cJSON_Duplicate(params, true);
    json_set(body, "dry_run", cJSON_CreateTrue());
    // So that it is checked now, and not after the parts have waited their turn.
    json_set(body, "output", cJSON_Duplicate(json_get(ledger->order, "output"), true));
    cJSON *job = job_run(connection, json_text(ledger->order, "op"), body, NULL, error);
    cJSON_Delete(body);
    if (!job_succeeded(job, error)) {
        cJSON_Delete(job);
        return NULL;
    }
    return job;
}

static bool check_divisible(const Ledger *ledger, const cJSON *job, Error *error) {
    const int axes = cJSON_GetArraySize(json_get(json_get(job, "result"), "shape"));
    if (axes == 4) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "views_per_volume",
                       "--slurm cannot divide a time series. Leave --slurm out, or make one volume "
                       "at a time with \"views\" or \"select\".");
    }
    if (axes != 3) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, "input",
                       "One sinogram gives one slice, which cannot be split. Leave --slurm out.");
    }
    return !findings_cross_slices(job) || json_is_text(ledger->order, "op", "fbp") ||
           ledger_parts(ledger) == 1 ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%s cannot be divided for %s: its rays cross the slices, so the solver couples all "
                "of them. Give --slurm 1 to solve on one node.",
                json_text(ledger->order, "op"), findings_beam_name(job));
}

static bool takes_lambda(Connection *connection, const Ledger *ledger) {
    Error unused; // The dry run that follows meets the same fault.
    cJSON *reply = connection_ask(connection, "GET", "/v1/ops", NULL, &unused);
    const cJSON *op = catalogue_find(json_get(reply, "ops"), json_text(ledger->order, "op"));
    const bool takes = catalogue_find(json_get(op, "params"), "lambda") != NULL;
    cJSON_Delete(reply);
    return takes;
}

// Checks the whole volume without the long search for lambda, and finds which of its slices the
// user has picked. `picked` stays as it is if those are all.
static bool look_ahead(Connection *connection, const Ledger *ledger, Range *picked, Error *error) {
    const cJSON *given = json_get(ledger->order, "params");
    const char *slices = json_text(given, "slices");
    const bool has_lambda = takes_lambda(connection, ledger);
    if (!slices && !has_lambda) {
        return true;
    }
    cJSON *params = cJSON_Duplicate(given, true);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "slices");
    if (has_lambda) {
        json_set_number(params, "lambda", 1);
    }
    cJSON *job = dry_run(connection, ledger, params, error);
    Selection selection;
    const bool ok =
        job && check_divisible(ledger, job, error) &&
        (!slices || selection_parse(slices, &(Shape){1, {slice_count(job)}}, &selection, error) ||
         BLAME(error, "slices"));
    *picked = ok && slices ? selection.box.ranges[0] : *picked;
    cJSON_Delete(job);
    cJSON_Delete(params);
    return ok;
}

static bool write_plan(Connection *connection, const Ledger *ledger, Error *error) {
    const cJSON *given = json_get(ledger->order, "params");
    const cJSON *follow = json_get(given, "follow");
    if (cJSON_IsTrue(follow) || cJSON_IsObject(follow)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "follow",
                       "--slurm divides only a scan that is complete. Leave one of them out.");
    }
    Range picked = {.step = 1};
    cJSON *plan = look_ahead(connection, ledger, &picked, error)
                      ? dry_run(connection, ledger, given, error)
                      : NULL;
    bool ok = plan && check_divisible(ledger, plan, error);
    if (ok) {
        json_set(plan, "params", findings_pin(given, plan));
        json_set_integer(plan, "first_slice", picked.start);
        json_set_integer(plan, "slice_step", picked.step);
        ok = settle_range(connection, ledger, plan, error) &&
             ledger_write(ledger, "plan", RECORD, plan, error);
    }
    cJSON_Delete(plan);
    return ok;
}

bool plan_make(Connection *connection, const Ledger *ledger, Error *error) {
    cJSON *plan = ledger_read(ledger, "plan", RECORD);
    if (!plan) {
        return write_plan(connection, ledger, error);
    }
    cJSON *job = dry_run(connection, ledger, json_get(plan, "params"), error);
    const bool ok = job && plan_check_inputs(ledger, plan, job, error);
    cJSON_Delete(job);
    cJSON_Delete(plan);
    return ok;
}
