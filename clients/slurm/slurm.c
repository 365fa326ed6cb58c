#include "clients/slurm/slurm.h"

#include "clients/common/catalogue.h"
#include "clients/common/process.h"
#include "clients/common/progress.h"
#include "clients/common/report.h"
#include "clients/slurm/outcome.h"
#include "clients/slurm/scheduler.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define LONGEST_PAUSE_S 15 // between questions, which a shared controller should get few of
#define MOST_UNANSWERED 10

static bool check_request(const Options *options, const cJSON *op, const cJSON *body,
                          Error *error) {
    const char *output = json_text(json_get(body, "output"), "file");
    if (!catalogue_find(json_get(op, "params"), "slices") ||
        !catalogue_find(json_get(op, "params"), "dry_run")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "%s cannot run in parts: --slurm is for reconstructions.",
                    json_text(op, "name"));
    }
    if (json_get(body, "dry_run")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "A dry run makes no slices to divide. Leave out --dry_run or --slurm.");
    }
    return output ? scheduler_check_options(options->sbatch, error)
                  : FAIL_AT(error, ERROR_MALFORMED_VALUE, "output",
                            "Parts are joined in a file. Name one.");
}

static bool check_output(const Ledger *ledger, Error *error) {
    return access(ledger_output(ledger), F_OK) != 0 || output_is_ours(ledger) ||
           cJSON_IsTrue(json_get(json_get(ledger->order, "output"), "overwrite")) ||
           FAIL_AT(error, ERROR_WOULD_OVERWRITE, "output", "%s exists. Choose another name.",
                   ledger_output(ledger));
}

static void show_progress(const Ledger *ledger, Progress *progress, bool is_running) {
    int64_t whole = 0;
    double begun = 0;
    for (int64_t part = 0; progress->is_wanted && part < ledger_parts(ledger); part++) {
        cJSON *fraction = ledger_read(ledger, part_name(part).text, PROGRESS);
        whole += !fraction && part_is_whole(ledger, part);
        begun += cJSON_IsNumber(fraction) ? cJSON_GetNumberValue(fraction) : 0;
        cJSON_Delete(fraction);
    }
    ShortText label = {""};
    text_append(label.text, sizeof label.text, "%s, %" PRId64 " of %" PRId64 " parts",
                is_running ? "running" : "waiting", whole, ledger_parts(ledger));
    progress_show(progress, label.text, ((double)whole + begun) / (double)ledger_parts(ledger));
}

static bool await_jobs(const Options *options, const Ledger *ledger, Error *error) {
    Progress progress = progress_begin(options->quiet);
    ShortText last = {"?"};
    bool is_running = false;
    int unanswered = 0;
    for (int round = 0; last.text[0] && !interrupted() && unanswered < MOST_UNANSWERED; round++) {
        show_progress(ledger, &progress, is_running);
        usleep((useconds_t)(1e6 * fmin(0.5 * pow(1.05, round), LONGEST_PAUSE_S)));
        unanswered = scheduler_look(ledger, &last, &is_running, error) ? 0 : unanswered + 1;
    }
    progress_end(&progress);
    if (last.text[0] && interrupted()) {
        return scheduler_cancel(ledger, error) && FAIL(error, ERROR_CANCELLED,
                                                       "The jobs were cancelled. The same command "
                                                       "goes on from the parts that are whole.");
    }
    return !last.text[0] ||
           FAIL(error, ERROR_IO, "%s\nThe jobs may go on; the same command follows them again.",
                error->message);
}

static bool report_submission(const Options *options, const Ledger *ledger, const char *id) {
    cJSON *reply = cJSON_CreateObject();
    json_set_text(reply, "id", id);
    json_set_text(reply, "parts", ledger->folder.text);
    if (options->json) {
        report_json(reply);
    } else {
        puts(id);
    }
    cJSON_Delete(reply);
    return true;
}

static bool run_ledger(const Options *options, const Ledger *ledger, Error *error) {
    ShortText last;
    bool is_running = false;
    if (!scheduler_look(ledger, &last, &is_running, error)) {
        return false;
    }
    if (!last.text[0]) {
        outcome_forget(ledger);
        if (!check_output(ledger, error) || !ledger_create(ledger, error) ||
            !scheduler_submit(options, ledger, &last, error)) {
            return false;
        }
    }
    if (options->detach) {
        return report_submission(options, ledger, last.text);
    }
    cJSON *job = await_jobs(options, ledger, error) ? outcome_read(ledger, error) : NULL;
    const bool ok = report_job(options, job, error);
    cJSON_Delete(job);
    return ok;
}

bool slurm_run(const Options *options, const cJSON *op, const cJSON *body, Error *error) {
    if (!check_request(options, op, body, error) || !scheduler_prepare_environment(error)) {
        return false;
    }
    Ledger ledger;
    ledger_begin(&ledger, json_text(op, "name"), body, options->parts);
    const bool ok = run_ledger(options, &ledger, error);
    ledger_release(&ledger);
    return ok;
}
