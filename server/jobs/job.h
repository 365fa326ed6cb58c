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
    _Atomic bool has_begun;    // an early run counts as one from its first report
    bool claimed;              // some thread is running or ending it
    int waiters;               // keep it in the history
    Pause tried;               // the best kind of pause in which it had to give up
    const struct Job *blocker; // an unfinished one that it was found unable to pass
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
