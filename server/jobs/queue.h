// What the queue shares with its worker, for server/jobs alone.
#pragma once

#include "server/jobs/job.h"
#include "server/jobs/jobs.h"

#include <pthread.h>

struct Jobs {
    JobsOptions options;
    pthread_t worker;
    pthread_mutex_t lock;
    pthread_cond_t submitted, ended;
    Job *first, **end; // in order of submission
    int64_t history;   // how many of them have ended
    int64_t history_bytes, unfinished_bytes;
    int64_t last_id;
    uint64_t id_suffix;
    JobTotals totals;
    bool stopping;
    Error fault; // set once, before the flag
    _Atomic bool has_fault;
    _Atomic Pause wanted_pause; // the least kind in which some job might run early

    // The worker's own.
    Job *current, *early;
    double next_pause, paused_seconds; // of the current job
};

// With the lock.
void queue_set_state(Job *job, JobState state);
// For a job that this thread has claimed. Gives up the lock meanwhile.
void queue_end_job(Job *job, JobState state, const JobReport *report);
void queue_cancel_job(Job *job);

// The worker's thread.
void *worker_run(void *queue);
