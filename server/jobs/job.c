#include "server/jobs/queue.h"

#include "lib/base/system.h"

#include <math.h>

const char *job_state_name(JobState state) {
    static const char *const NAMES[] = {"queued", "running", "done", "failed", "cancelled"};
    return NAMES[state];
}

static void set_rounded(cJSON *object, const char *name, double value) {
    json_set_number(object, name, round(value * 1e6) / 1e6);
}

static cJSON *timing_json(const Job *job, Tally tally) {
    const double end = system_seconds();
    cJSON *timing = cJSON_CreateObject();
    set_rounded(timing, "queued_s", (job->started > 0 ? job->started : end) - job->submitted);
    set_rounded(timing, "read_s", tally.read_s);
    set_rounded(timing, "compute_s", tally.compute_s);
    set_rounded(timing, "write_s", tally.write_s);
    set_rounded(timing, "total_s", end - job->submitted);
    return timing;
}

static cJSON *solve_json(const Job *job) {
    const Trend *trend = &job->attempt.trend;
    cJSON *solve = cJSON_CreateObject();
    json_set_integer(solve, "number", job->attempt.solves);
    json_set_integer(solve, "iterations", trend->iterations);
    json_set_integer(solve, "stride", trend_stride(trend));
    json_set(solve, "history", cJSON_CreateDoubleArray(trend->values, trend->count));
    return solve;
}

cJSON *job_describe(const Job *job, JobState state, const JobReport *given) {
    const JobReport *report = given ? given : &(JobReport){0};
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "id", job->order.id.text);
    json_set_text(json, "op", job->order.op);
    json_set_text(json, "state", job_state_name(state));
    set_rounded(json, "progress", state == JOB_DONE ? 1 : job->progress);
    json_set(json, "request", cJSON_Duplicate(job->order.request, true));
    json_set(json, "params",
             cJSON_Duplicate(report->params ? report->params : job->order.params, true));
    json_set(json, "result",
             state == JOB_DONE ? cJSON_Duplicate(report->result, true) : cJSON_CreateNull());
    json_set(json, "warnings",
             report->warnings ? cJSON_Duplicate(report->warnings, true) : cJSON_CreateArray());
    json_set_integer(json, "bytes_read", report->tally.bytes_read);
    json_set(json, "timing", timing_json(job, report->tally));
    if (job->jobs->options.journal) {
        cJSON_AddTrueToObject(json, "journaled");
    }
    if (state == JOB_RUNNING && job->attempt.solves > 0) {
        json_set(json, "solve", solve_json(job));
    }
    if (state == JOB_RUNNING && job->attempt.status) {
        json_set(json, "live", cJSON_Duplicate(job->attempt.status, true));
    }
    if (state == JOB_FAILED) {
        json_set(json, "error", json_error(&job->error));
    }
    return json;
}

void job_order_release(JobOrder *order) {
    if (order->steps) {
        order->steps->release(order->state);
    }
    cJSON_Delete(order->params);
    cJSON_Delete(order->request);
    cJSON_Delete(order->reads);
    cJSON_Delete(order->writes);
    cJSON_Delete(order->own_files);
    order->params = order->request = order->reads = order->writes = order->own_files = NULL;
    order->steps = NULL;
}

void job_report_delete_json(const JobReport *report) {
    cJSON_Delete(report->params);
    cJSON_Delete(report->result);
    cJSON_Delete(report->warnings);
    cJSON_Delete(report->files);
    cJSON_Delete(report->outputs);
}
