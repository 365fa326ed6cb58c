// One job's record, for server/jobs alone. The queue's lock guards all but the atomics.
#pragma once

#include "server/jobs/jobs.h"

#include <stdatomic.h>

typedef struct Job {
    JobOrder order;
    JobState state;
    JobReport report; // empty until the job has ended
    Error error;
    double submitted, started, ended;
    _Atomic double progress;
    _Atomic bool cancel_asked;
    bool claimed; // some thread is running or ending it
    int waiters;  // keep it in the history
    struct Job *next;
} Job;

static inline bool job_has_ended(const Job *job) {
    return job->state > JOB_RUNNING;
}

cJSON *job_json(const Job *job);
void job_free(Job *job);
