#include "clients/batch/batch.h"

#include "clients/batch/done.h"
#include "clients/batch/places.h"
#include "clients/batch/summary.h"
#include "clients/batch/table.h"
#include "clients/common/catalogue.h"
#include "clients/common/job.h"
#include "clients/common/process.h"
#include "clients/common/report.h"

#include <signal.h>
#include <string.h>

// One job reads while another computes and a third writes. More would only share the memory.
#define JOBS_AT_ONCE 3

typedef struct {
    Connection **connection;
    const Options *options;
    const cJSON *op;
    cJSON *scans; // see table.h
    int ended;
    bool has_lost_daemon;
} Batch;

static cJSON *scans_of(const cJSON *requests) {
    cJSON *scans = cJSON_CreateArray();
    JSON_EACH(request, requests) {
        cJSON *scan = json_append_object(scans);
        json_set_text(scan, "name", scan_name(json_get(request, "input")).text);
        json_set_text(scan, "input", place_text(json_get(request, "input")));
        json_set_text(scan, "output", place_text(json_get(request, "output")));
        json_set_text(scan, "state", "not started");
        json_set(scan, "request", cJSON_Duplicate(request, true));
    }
    return scans;
}

static bool check_skipping(const cJSON *op, const cJSON *request, Error *error) {
    const char *file = json_text(json_get(request, "output"), "file");
    if (!file || text_ends_with(file, ".npy") || text_ends_with(file, ".mrc")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "--skip-done needs outputs that keep their request: HDF5, Zarr, TIFFs or "
                    "folders of TIFFs. A .npy or MRC file and an array do not.");
    }
    JSON_EACH(value, request) {
        const cJSON *param = catalogue_find(json_get(op, "params"), value->string);
        const cJSON *schema = json_get(param, "schema");
        if (strcmp(value->string, "output") != 0 &&
            (json_is_text(param, "type", "sink") ||
             (holds_place(value, schema) && !json_get(value, "file")))) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "--skip-done cannot tell whether \"%s\" is as it was. It works for jobs "
                        "that read files and write one output.",
                        value->string);
        }
    }
    return true;
}

static bool check_options(const Options *options, const cJSON *request, Error *error) {
    if (!json_get(request, "input")) {
        return FAIL(error, ERROR_MISSING_PARAMETER,
                    "--skip-done and --summary are for an op that is given one or more inputs.");
    }
    if (options->parts) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "--slurm divides one scan, and does not go with several inputs, {name}, "
                    "--skip-done or --summary. Run the batch in one job of sbatch, or run tomo "
                    "once for each scan.");
    }
    return !options->detach || !options->summary ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "--summary needs the results, for which --detach does not wait.");
}

bool batch_check(const Options *options, const cJSON *op, const cJSON *requests, Error *error) {
    if (!check_options(options, requests->child, error) ||
        (options->skip_done && !check_skipping(op, requests->child, error)) ||
        !places_check_apart(op, requests, error)) {
        return false;
    }
    cJSON *scans = scans_of(requests);
    const bool ok = !options->summary || summary_check(options, scans, error);
    cJSON_Delete(scans);
    return ok;
}

static bool has_state(const cJSON *scan, const char *state) {
    return json_is_text(scan, "state", state);
}

static bool is_under_way(const cJSON *scan) {
    return has_state(scan, "queued") || has_state(scan, "running");
}

// Takes over the record.
static void absorb(cJSON *scan, cJSON *record) {
    JSON_EACH(member, record) {
        json_set(scan, member->string, cJSON_Duplicate(member, true));
    }
    cJSON_Delete(record);
}

static void mark_failed(cJSON *scan, const Error *cause) {
    json_set_text(scan, "state", cause->code == ERROR_CANCELLED ? "cancelled" : "failed");
    json_set(scan, "error", json_error(cause));
}

// The request about a scan got no job. If the daemon is gone, so are the other jobs that it had. A
// private daemon may have ended because of one scan, so the rest get a new one.
static void bear_failure(Batch *batch, cJSON *scan, const Error *cause) {
    mark_failed(scan, cause);
    if (cause->code != ERROR_STOPPING && cause->code != ERROR_DEVICE_LOST) {
        return;
    }
    for (cJSON *other = batch->scans->child; other; other = other->next) {
        if (is_under_way(other) && !batch->options->detach) {
            mark_failed(other, cause);
        }
    }
    batch->has_lost_daemon = true;
    if (!batch->options->server && !interrupted()) {
        Error unused;
        connection_close(*batch->connection);
        *batch->connection = connection_open(batch->options, &unused);
        batch->has_lost_daemon = !*batch->connection;
    }
}

static void start_scan(Batch *batch, cJSON *scan) {
    const char *op = json_text(batch->op, "name");
    const cJSON *request = json_get(scan, "request");
    if (batch->options->skip_done) {
        ShortText why_not;
        cJSON *record = done_record(*batch->connection, op, request, &why_not);
        if (record) {
            absorb(scan, record);
            json_set_text(scan, "state", "skipped");
            return;
        }
        if (why_not.text[0] && !interrupted()) {
            json_set_text(scan, "not_skipped", why_not.text);
        }
    }
    Error cause;
    cJSON *job = job_send(*batch->connection, op, request, &cause);
    if (job) {
        absorb(scan, job);
    } else {
        bear_failure(batch, scan, &cause);
    }
}

static void await_scan(Batch *batch, cJSON *scan) {
    const ShortText subject =
        short_text("%d/%d", batch->ended + 1, cJSON_GetArraySize(batch->scans));
    Progress progress = progress_begin(batch->options->quiet);
    progress.subject = subject.text;
    Error cause;
    cJSON *job =
        job_follow(*batch->connection, cJSON_Duplicate(scan, true), &progress, true, &cause);
    if (job) {
        cJSON_DeleteItemFromObjectCaseSensitive(scan, "solve");
        absorb(scan, job);
    } else {
        bear_failure(batch, scan, &cause);
    }
}

// The daemon knows neither tomo's flags nor why --skip-done passed the output by.
static void explain_refusal_to_overwrite(cJSON *scan) {
    cJSON *refusal = cJSON_GetObjectItemCaseSensitive(scan, "error");
    if (json_is_text(refusal, "code", error_code_name(ERROR_WOULD_OVERWRITE))) {
        Error error;
        error_from_json(scan, &error);
        if (strstr(error.message, "\"overwrite\"")) {
            text_append(error.message, sizeof error.message, " Here, that is --overwrite.");
        }
        if (json_text(scan, "not_skipped")) {
            text_append(error.message, sizeof error.message, " It does not count as done. %s",
                        json_text(scan, "not_skipped"));
        }
        json_set_text(refusal, "message", error.message);
    }
}

static void announce(const Batch *batch, const cJSON *scan) {
    const Options *options = batch->options;
    const char *name = json_text(scan, "name");
    const char *message = json_text(json_get(scan, "error"), "message");
    if (options->detach && !options->json && json_text(scan, "id")) {
        puts(json_text(scan, "id"));
    }
    if (message || !options->quiet) {
        fprintf(stderr, "tomo: %d/%d ", batch->ended, cJSON_GetArraySize(batch->scans));
        put_text(stderr, name);
        fprintf(stderr, ": %s%s", json_text(scan, "state"), message ? ": " : "");
        put_text(stderr, message ? message : "");
        fputc('\n', stderr);
    }
    JSON_EACH(warning, json_get(scan, "warnings")) {
        report_warning("%s: %s", name, cJSON_GetStringValue(warning));
    }
}

// Scans start and are reported in their order. After an interrupt none starts, and waiting for one
// cancels it.
static void run_scans(Batch *batch) {
    cJSON *next = batch->scans->child;
    int started = 0;
    for (cJSON *scan = batch->scans->child; scan; scan = scan->next) {
        for (; next && started - batch->ended < JOBS_AT_ONCE && !interrupted() &&
               !batch->has_lost_daemon;
             next = next->next, started++) {
            start_scan(batch, next);
        }
        if (scan == next) {
            return;
        }
        if (is_under_way(scan) && !batch->options->detach) {
            await_scan(batch, scan);
        }
        batch->ended++;
        explain_refusal_to_overwrite(scan);
        announce(batch, scan);
    }
}

static void report_scans(const Batch *batch) {
    if (batch->options->json) {
        cJSON *reply = cJSON_CreateObject();
        cJSON_AddItemReferenceToObject(reply, "scans", batch->scans);
        report_json(reply);
        cJSON_Delete(reply);
        return;
    }
    if (batch->options->quiet || batch->options->detach) {
        return;
    }
    // An op such as stats makes nothing but its result, for which the table has no columns.
    const bool makes_output = catalogue_find(json_get(batch->op, "params"), "output");
    JSON_EACH(scan, makes_output ? NULL : batch->scans) {
        if (json_get(scan, "result")) {
            put_text(stdout, json_text(scan, "input"));
            puts(":");
            report_members(json_get(scan, "result"));
            putchar('\n');
        }
    }
    table_print(batch->scans);
}

// The first scan that went wrong gives the error its code, and so tomo its exit status.
static bool judge(const Batch *batch, Error *error) {
    const cJSON *first = NULL;
    int missing = 0;
    JSON_EACH(scan, batch->scans) {
        if (!has_state(scan, "done") && !has_state(scan, "skipped") && !is_under_way(scan)) {
            first = first ? first : scan;
            missing++;
        }
    }
    if (!first) {
        return true;
    }
    const char *code = json_text(json_get(first, "error"), "code");
    return FAIL(error, interrupted() || !code ? ERROR_CANCELLED : error_code_named(code),
                "%s%d of %d scans %s not done. The first is %.300s.",
                interrupted()            ? "Interrupted. "
                : batch->has_lost_daemon ? "The daemon is gone. "
                                         : "",
                missing, cJSON_GetArraySize(batch->scans), missing == 1 ? "is" : "are",
                json_text(first, "input"));
}

bool batch_run(Connection **connection, const Options *options, const cJSON *op,
               const cJSON *requests, Error *error) {
    // Ctrl-C also ends a program such as tee that reads our output, and the summary is still due.
    signal(SIGPIPE, SIG_IGN);
    Batch batch = {connection, options, op, .scans = scans_of(requests)};
    run_scans(&batch);
    const bool has_summary = !options->summary || summary_write(options, batch.scans, error);
    report_scans(&batch);
    const bool ok = has_summary && judge(&batch, error);
    cJSON_Delete(batch.scans);
    return ok;
}
