// One job's record, for server/jobs alone. The queue's lock guards all but the atomics.
#pragma once

#include "server/jobs/order.h"

#include <stdatomic.h>

typedef struct Job {
    Jobs *jobs;
    JobOrder order;
    JobState state;
    JobReport report; // empty until the job has ended
    Error error;
    int64_t bytes; // of its JSON
    double submitted, started, ended;
    Trend trend; // of the last solve that it began
    int64_t solves;
    _Atomic double progress;
    _Atomic bool cancel_asked;
    _Atomic bool has_begun;    // An early run has begun once it first reports progress.
    bool claimed;              // some thread is running or ending it
    int waiters;               // A job with waiters stays in the history.
    Pause tried;               // the best kind of pause in which the job could not finish early
    const struct Job *blocker; // an unfinished job that this job may not pass
    struct Job *next;
} Job;

static inline bool job_has_ended(const Job *job) {
    return job->state > JOB_RUNNING;
}

bool job_writes(const Job *job, const char *path);
// Whether their order matters.
bool jobs_conflict(const Job *a, const Job *b);

cJSON *job_json(const Job *job);
void job_order_delete_json(JobOrder *order);
void job_report_delete_json(const JobReport *report);
void job_free(Job *job);
