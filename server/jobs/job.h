// One job, for server/jobs alone. The queue's lock guards all but the atomics.
#pragma once

#include "server/jobs/order.h"

#include <stdatomic.h>

// One run of a job on a thread of its own. All times are those of system_seconds.
typedef struct {
    double began, waited;     // The latter is the time that it has waited for the device.
    _Atomic double last_sign; // of life
    _Atomic bool is_put_back; // It is to stop, and the job is to wait in the queue again.
    _Atomic bool is_crowded;  // Another attempt was under way at its last sign of life.
    bool is_planned, is_committing, has_had_turn;
    bool is_live;  // A live job is long, but has a place of its own and is served as a short one.
    cJSON *status; // what it has last announced
    bool wants_turn;
    double wanted_since;
    double served; // The device's time that it has had, raised to that of other long jobs.
    cJSON *missed; // what the earlier jobs wrote that ended while this one was planning
    Trend trend;   // of the last solve that it began
    int64_t solves;
} Attempt;

typedef struct Job {
    Jobs *jobs;
    JobOrder order;
    JobState state;
    Error error;
    cJSON *record; // All that is left of a job that has ended.
    int64_t bytes; // of its JSON
    double submitted, started, cancelled;
    _Atomic double progress;
    _Atomic bool cancel_asked;
    bool is_ending; // Some thread is making its record, or has done so.
    int waiters;    // A job with waiters stays in the history.

    bool is_attempted; // Its thread is alive. That may outlast a cancelled job's end.
    Attempt attempt;
    double seconds;            // what it is expected to take; 0 until it has been planned
    bool is_long;              // by its plan, or because it has run for some time
    bool knows_files;          // Its claims hold every file that it reads, even through links.
    bool lacked_memory;        // beside other jobs
    bool is_tried_alone;       // since it last did so
    bool is_in_order;          // No earlier job needs to end first.
    const struct Job *blocker; // It is not looked at until something happens to that job.
    struct Job *next;
} Job;

static inline bool job_has_ended(const Job *job) {
    return job->state > JOB_RUNNING;
}

static inline bool job_is_patient(const Job *job) {
    return job->is_long && !job->attempt.is_live;
}

// It has ended, and holds nothing but its record.
static inline bool job_is_over(const Job *job) {
    return job_has_ended(job) && !job->is_attempted;
}

// The job as users see it, if it has not ended. `given` may be NULL.
cJSON *job_describe(const Job *job, JobState state, const JobReport *given);
void job_report_delete_json(const JobReport *report);
