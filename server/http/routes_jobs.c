// Ops and jobs.

#include "server/http/route.h"
#include "server/ops/call.h"

#include <stdio.h>

static const Param WAIT_QUERY[] = {
    {"wait", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 1e7,
     .help = "Seconds to wait for the job to end before replying."},
    {0},
};

static bool list_ops(const Request *request, Reply *reply, Error *error) {
    (void)request, (void)error;
    reply->json = cJSON_CreateObject();
    cJSON *ops = cJSON_AddArrayToObject(reply->json, "ops");
    for (int i = 0; op_at(i); i++) {
        cJSON_AddItemToArray(ops, op_describe(op_at(i)));
    }
    return true;
}

static bool describe_op(const Request *request, Reply *reply, Error *error) {
    const Op *op = op_find(request->name, error);
    reply->json = op ? op_describe(op) : NULL;
    return op != NULL;
}

static bool start_job(const Request *request, Reply *reply, Error *error) {
    const Op *op = op_find(request->name, error);
    if (!op) {
        return false;
    }
    cJSON *params = request->body_length ? json_parse(request->body, request->body_length, error)
                                         : cJSON_CreateObject();
    JobId id;
    const bool submitted = params && call_submit(request->service, op, params, &id, error);
    cJSON_Delete(params);
    const double wait = param_number(request->query, "wait", 0);
    JobView job;
    if (!submitted || !jobs_read(request->service->jobs, id.text, wait, &job, error)) {
        return false;
    }
    reply->json = job.json;
    reply->status = 202;
    if (wait > 0 && (job.state == JOB_DONE || job.state == JOB_FAILED)) {
        reply->status = job.state == JOB_DONE ? 200 : http_status_of(job.code);
    }
    snprintf(reply->location, sizeof reply->location, "/v1/jobs/%s", id.text);
    return true;
}

static bool list_jobs(const Request *request, Reply *reply, Error *error) {
    (void)error;
    reply->json = cJSON_CreateObject();
    json_set(reply->json, "jobs", jobs_list(request->service->jobs));
    return true;
}

static bool read_job(const Request *request, Reply *reply, Error *error) {
    JobView job = {0};
    const bool found = jobs_read(request->service->jobs, request->name,
                                 param_number(request->query, "wait", 0), &job, error);
    reply->json = job.json;
    return found;
}

static bool cancel_job(const Request *request, Reply *reply, Error *error) {
    return jobs_cancel(request->service->jobs, request->name, error) &&
           read_job(request, reply, error);
}

const Route JOB_ROUTES[] = {
    {"GET", "/v1/ops", "List the ops and their parameters.", .handle = list_ops},
    {"GET", "/v1/ops/{op}", "Describe one op.", .handle = describe_op},
    {"POST", "/v1/ops/{op}", "Start a job.", start_job, WAIT_QUERY, .body = BODY_JSON},
    {"GET", "/v1/jobs", "List the jobs, oldest first.", .handle = list_jobs},
    {"GET", "/v1/jobs/{id}", "Read a job, whatever its state.", read_job, .query = WAIT_QUERY},
    {"DELETE", "/v1/jobs/{id}", "Cancel a job.", cancel_job, .query = WAIT_QUERY},
    {0},
};
