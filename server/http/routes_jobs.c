// Ops and jobs.

#include "lib/base/system.h"
#include "server/http/route.h"
#include "server/jobs/submit.h"
#include "server/ops/table.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>

static const Param WAIT_QUERY[] = {
    {"wait", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 1e7,
     .help = "Seconds to wait for the job to end before replying."},
    {0},
};

static const Param LIST_QUERY[] = {
    {"last", &INTEGER_TYPE, .least = 0, .most = 1e9,
     .help = "Of the jobs that have ended, list only so many of the newest. Default: all."},
    {"skip_outputs", &TEXT_TYPE,
     .help = "Leave out the jobs whose output is an array with a name that starts so."},
    {0},
};

static bool has_hung_up(const Request *request) {
    return poll(&(struct pollfd){.fd = request->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

// Waits a second at a time, so that a client that has gone does not keep its connection.
static bool await_job(const Request *request, const char *id, JobView *job, Error *error) {
    const double end = system_seconds() + param_number(request->query, "wait", 0);
    for (;;) {
        const double left = end - system_seconds();
        if (!jobs_read(request->service->jobs, id, fmin(left, 1), job, error)) {
            return false;
        }
        if (job->is_final || left <= 1 || has_hung_up(request)) {
            return true;
        }
        cJSON_Delete(job->json);
        job->json = NULL;
    }
}

static bool list_ops(const Request *request, Reply *reply, Error *error) {
    (void)request, (void)error;
    reply->json = ops_describe();
    return true;
}

static bool describe_op(const Request *request, Reply *reply, Error *error) {
    const Op *op = op_find(request->name, error);
    reply->json = op ? op_describe(op) : NULL;
    return op != NULL;
}

static cJSON *read_body(const Request *request, Error *error) {
    if (request->body_length == 0) {
        return cJSON_CreateObject();
    }
    return limits_check_json(&request->service->options.limits, request->body, request->body_length,
                             error)
               ? json_parse(request->body, request->body_length, error)
               : NULL;
}

static bool start_job(const Request *request, Reply *reply, Error *error) {
    const Op *op = op_find(request->name, error);
    if (!op) {
        return false;
    }
    cJSON *params = read_body(request, error);
    JobId id;
    const bool submitted = params && submit_op(request->service, op, params, &id, error);
    cJSON_Delete(params);
    const double wait = param_number(request->query, "wait", 0);
    JobView job;
    if (!submitted || !await_job(request, id.text, &job, error)) {
        return false;
    }
    reply->json = job.json;
    reply->status = 202;
    if (wait > 0 && (job.state == JOB_DONE || job.state == JOB_FAILED)) {
        reply->status = job.state == JOB_DONE ? 200 : error_status(job.code);
    }
    snprintf(reply->location, sizeof reply->location, "/v1/jobs/%s", id.text);
    return true;
}

static bool list_jobs(const Request *request, Reply *reply, Error *error) {
    (void)error;
    const JobFilter filter = {param_integer(request->query, "last", INT32_MAX),
                              json_text(request->query, "skip_outputs")};
    reply->json = cJSON_CreateObject();
    json_set(reply->json, "jobs", jobs_list(request->service->jobs, filter));
    return true;
}

static bool read_job(const Request *request, Reply *reply, Error *error) {
    JobView job = {0};
    const bool found = await_job(request, request->name, &job, error);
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
    {"GET", "/v1/jobs", "List the jobs, oldest first.", list_jobs, .query = LIST_QUERY},
    {"GET", "/v1/jobs/{id}", "Read a job, whatever its state.", read_job, .query = WAIT_QUERY},
    {"DELETE", "/v1/jobs/{id}", "Cancel a job.", cancel_job, .query = WAIT_QUERY},
    {0},
};
