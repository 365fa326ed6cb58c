// What runs on the nodes.

#include "clients/common/job.h"
#include "clients/slurm/findings.h"
#include "clients/slurm/outcome.h"
#include "clients/slurm/plan.h"
#include "clients/slurm/slurm.h"
#include "lib/array/selection.h"

#include <stdlib.h>
#include <string.h>

static void copy_member(cJSON *to, const cJSON *from, const char *name) {
    json_set(to, name, cJSON_Duplicate(json_get(from, name), true));
}

static bool is_hdf5(const char *path) {
    return text_ends_with(path, ".h5") || text_ends_with(path, ".hdf5") ||
           text_ends_with(path, ".nxs");
}

static cJSON *part_body(const Ledger *ledger, const cJSON *plan, const char *path, Range slices) {
    cJSON *body = cJSON_Duplicate(json_get(plan, "params"), true);
    cJSON *sink = cJSON_AddObjectToObject(body, "output");
    json_set_text(body, "slices", plan_slices(plan, slices).text);
    json_set_text(sink, "file", path);
    json_set(sink, "overwrite", cJSON_CreateTrue());
    copy_member(sink, json_get(ledger->order, "output"), "dtype");
    if (is_hdf5(ledger_output(ledger))) {
        copy_member(sink, json_get(ledger->order, "output"), "compression");
    }
    copy_member(sink, plan, "range");
    return body;
}

static bool make_part(Connection *connection, const Ledger *ledger, const cJSON *plan, int64_t part,
                      Error *error) {
    const ShortText name = part_name(part);
    const Path path = ledger_path(ledger, name.text, ".h5");
    const Share share = plan_share(ledger, plan, part);
    cJSON *job = NULL;
    bool ok = true;
    if (share.own.count == 0) { // There are too few slices for so many parts.
        job = cJSON_Parse("{\"is_empty\": true}");
    } else {
        const Path progress_file = ledger_path(ledger, name.text, PROGRESS);
        cJSON *body = part_body(ledger, plan, path.text, share.made);
        job = job_run(connection, json_text(ledger->order, "op"), body,
                      &(Progress){.file = progress_file.text}, error);
        ok = job_succeeded(job, error) && plan_check_inputs(ledger, plan, job, error) &&
             findings_check(plan, job, error);
        stamp_file(job, path.text);
        remove(progress_file.text);
        cJSON_Delete(body);
    }
    ok = ok && ledger_write(ledger, name.text, RECORD, job, error);
    cJSON_Delete(job);
    return ok;
}

static cJSON *join_body(const Ledger *ledger, const cJSON *plan, Error *error) {
    cJSON *body = cJSON_CreateObject();
    cJSON *sources = cJSON_AddArrayToObject(body, "parts");
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        const Share share = plan_share(ledger, plan, part);
        const Path path = ledger_path(ledger, part_name(part).text, ".h5");
        if (!part_is_whole(ledger, part)) {
            error_set(error, ERROR_FILE_CHANGED, "", "%s is missing or has changed.", path.text);
            cJSON_Delete(body);
            return NULL;
        }
        if (share.own.count > 0) {
            cJSON *source = json_append_object(sources);
            json_set_text(source, "file", path.text);
            json_set_text(
                source, "select",
                range_text(range_of(share.own.start - share.made.start, share.own.count)).text);
        }
    }
    json_set(body, "warnings", outcome_warnings(ledger, plan));
    cJSON *request = cJSON_Duplicate(json_get(ledger->order, "params"), true);
    copy_member(request, ledger->order, "output");
    json_set(body, "request", request);
    cJSON *sink = cJSON_AddObjectToObject(body, "output");
    json_set_text(sink, "file",
                  is_hdf5(ledger_output(ledger)) ? ledger_output(ledger)
                                                 : ledger_path(ledger, "joined", ".h5").text);
    copy_member(sink, json_get(ledger->order, "output"), "dataset");
    copy_member(sink, json_get(ledger->order, "output"), "overwrite");
    if (output_is_ours(ledger) || !is_hdf5(ledger_output(ledger))) {
        json_set(sink, "overwrite", cJSON_CreateTrue());
    }
    return body;
}

// Only HDF5 can show the parts where they lie. Any other output is filled from the joined parts.
static cJSON *fill_output(Connection *connection, const Ledger *ledger, const cJSON *plan,
                          Error *error) {
    cJSON *body = cJSON_CreateObject();
    cJSON *sink = cJSON_Duplicate(json_get(ledger->order, "output"), true);
    json_set_text(cJSON_AddObjectToObject(body, "input"), "file",
                  ledger_path(ledger, "joined", ".h5").text);
    copy_member(sink, plan, "range");
    if (output_is_ours(ledger)) {
        json_set(sink, "overwrite", cJSON_CreateTrue());
    }
    json_set(body, "output", sink);
    cJSON *job = job_run(connection, "copy", body, NULL, error);
    cJSON_Delete(body);
    return job;
}

static bool join_parts(Connection *connection, const Ledger *ledger, const cJSON *plan,
                       Error *error) {
    cJSON *body = join_body(ledger, plan, error);
    cJSON *job = body ? job_run(connection, "join", body, NULL, error) : NULL;
    if (!is_hdf5(ledger_output(ledger)) && job_succeeded(job, error)) {
        cJSON_Delete(job);
        job = fill_output(connection, ledger, plan, error);
    }
    cJSON *stamp = cJSON_CreateObject();
    stamp_file(stamp, ledger_output(ledger));
    const bool ok = job_succeeded(job, error) &&
                    ledger_write(ledger, "output", RECORD, stamp, error) &&
                    ledger_write(ledger, "join", RECORD, job, error);
    cJSON_Delete(stamp);
    cJSON_Delete(job);
    cJSON_Delete(body);
    return ok;
}

static bool run_step(const Options *options, const Ledger *ledger, const char *step, int64_t part,
                     Error *error) {
    Connection *connection = connection_open(options, error);
    cJSON *plan = ledger_read(ledger, "plan", RECORD);
    bool ok = connection != NULL;
    if (ok && strcmp(step, "plan") == 0) {
        ok = plan_make(connection, ledger, error);
    } else if (ok) {
        ok = (plan ||
              FAIL(error, ERROR_NO_SUCH_FILE, "There is no plan in %s.", ledger->folder.text)) &&
             (part < 0 ? join_parts(connection, ledger, plan, error)
                       : make_part(connection, ledger, plan, part, error));
    }
    cJSON_Delete(plan);
    connection_close(connection);
    return ok;
}

bool slurm_step(const Options *options, Words words, Error *error) {
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    int64_t part = -1;
    if (words.count != 2 ||
        (strcmp(words.items[0], "part") == 0 && !(task && parse_integer(task, &part)))) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    SLURM_STEP_FLAG " is for the jobs that --slurm submits.");
    }
    Ledger ledger;
    const bool is_open = ledger_open(&ledger, words.items[1], error);
    const bool ok = is_open && run_step(options, &ledger, words.items[0], part, error);
    if (is_open && !ok) {
        Error unused; // the log still gets the first
        cJSON *fault = cJSON_CreateObject();
        json_set(fault, "error", json_error(error));
        ledger_write(&ledger, part < 0 ? words.items[0] : part_name(part).text, FAULT, fault,
                     &unused);
        cJSON_Delete(fault);
    }
    ledger_release(&ledger);
    return ok;
}
