#include "server/jobs/job.h"

#include "lib/base/system.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *job_state_name(JobState state) {
    static const char *const NAMES[] = {"queued", "running", "done", "failed", "cancelled"};
    return NAMES[state];
}

// Only the last part of a claim can be a pattern; a folder's name may hold brackets.
static bool covers(const char *claim, const char *path) {
    const size_t length = strlen(claim);
    const char *slash = strrchr(claim, '/');
    const size_t folder = slash ? (size_t)(slash - claim) + 1 : 0;
    return (strncmp(claim, path, length) == 0 && (!path[length] || path[length] == '/')) ||
           (strncmp(claim, path, folder) == 0 && fnmatch(claim + folder, path + folder, 0) == 0);
}

bool job_writes(const Job *job, const char *path) {
    JSON_EACH(written, job->order.writes) {
        if (covers(written->valuestring, path) || covers(path, written->valuestring)) {
            return true;
        }
    }
    return false;
}

static bool writes_any(const Job *job, const cJSON *claims) {
    JSON_EACH(claim, claims) {
        if (job_writes(job, claim->valuestring)) {
            return true;
        }
    }
    return false;
}

bool jobs_conflict(const Job *a, const Job *b) {
    return writes_any(a, b->order.reads) || writes_any(a, b->order.writes) ||
           writes_any(b, a->order.reads);
}

static void set_rounded(cJSON *object, const char *name, double value) {
    json_set_number(object, name, round(value * 1e6) / 1e6);
}

static cJSON *timing_json(const Job *job) {
    const double end = job_has_ended(job) ? job->ended : system_seconds();
    cJSON *timing = cJSON_CreateObject();
    set_rounded(timing, "queued_s", (job->started > 0 ? job->started : end) - job->submitted);
    set_rounded(timing, "read_s", job->report.tally.read_s);
    set_rounded(timing, "compute_s", job->report.tally.compute_s);
    set_rounded(timing, "write_s", job->report.tally.write_s);
    set_rounded(timing, "total_s", end - job->submitted);
    return timing;
}

static cJSON *solve_json(const Job *job) {
    const Trend *trend = &job->trend;
    cJSON *solve = cJSON_CreateObject();
    json_set_integer(solve, "number", job->solves);
    json_set_integer(solve, "iterations", trend->iterations);
    json_set_integer(solve, "stride", trend_stride(trend));
    json_set(solve, "history", cJSON_CreateDoubleArray(trend->values, trend->count));
    return solve;
}

cJSON *job_json(const Job *job) {
    const JobReport *report = &job->report;
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "id", job->order.id.text);
    json_set_text(json, "op", job->order.op);
    json_set_text(json, "state", job_state_name(job->state));
    set_rounded(json, "progress", job->state == JOB_DONE ? 1 : job->progress);
    json_set(json, "request", cJSON_Duplicate(job->order.request, true));
    json_set(json, "params",
             cJSON_Duplicate(report->params ? report->params : job->order.params, true));
    json_set(json, "result",
             job->state == JOB_DONE ? cJSON_Duplicate(report->result, true) : cJSON_CreateNull());
    json_set(json, "warnings",
             report->warnings ? cJSON_Duplicate(report->warnings, true) : cJSON_CreateArray());
    json_set_integer(json, "bytes_read", report->tally.bytes_read);
    json_set(json, "timing", timing_json(job));
    if (job->state == JOB_RUNNING && job->solves > 0) {
        json_set(json, "solve", solve_json(job));
    }
    if (job->state == JOB_FAILED) {
        json_set(json, "error", json_error(&job->error));
    }
    return json;
}

void job_order_delete_json(JobOrder *order) {
    cJSON_Delete(order->params);
    cJSON_Delete(order->reads);
    cJSON_Delete(order->writes);
    order->params = order->reads = order->writes = NULL;
}

void job_report_delete_json(const JobReport *report) {
    cJSON_Delete(report->params);
    cJSON_Delete(report->result);
    cJSON_Delete(report->warnings);
}

void job_free(Job *job) {
    job_order_delete_json(&job->order);
    cJSON_Delete(job->order.request);
    job_report_delete_json(&job->report);
    free(job);
}
