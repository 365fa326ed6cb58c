// The job queue and its one worker, which runs jobs in the order of their submission. In the pauses
// of a long job the worker runs brief jobs early, where that changes no result. Only the explicit
// waits here wait for the device.
#pragma once

#include "server/jobs/order.h"

// A job as it stands. The caller deletes `json`.
typedef struct {
    JobState state;
    ErrorCode code; // if it failed
    cJSON *json;
} JobView;

typedef struct {
    int64_t counts[JOB_STATE_COUNT]; // now for the first two states, ever for the others
    Tally tally;
} JobTotals;

typedef struct {
    int64_t longest_queue, longest_history;
    int64_t most_bytes; // of JSON, in each of the two
    // Called by the worker after a failed job, and now and then while idle. If it fails, so does
    // every job, for good.
    bool (*check)(void *context, Error *error);
    void *context;
} JobsOptions;

Jobs *jobs_start(const JobsOptions *options, Error *error);
// Cancels what is unfinished, ends all waits and refuses new jobs.
void jobs_stop(Jobs *jobs);
void jobs_free(Jobs *jobs);
// Gives the check's failure, once there was one. Takes no lock.
bool jobs_are_sound(const Jobs *jobs, Error *error);

// The time and a number drawn at the start, so that none repeats even if the clock is set back.
JobId jobs_new_id(Jobs *jobs);
// Takes over the order even when it fails.
bool jobs_submit(Jobs *jobs, const JobOrder *order, Error *error);
// Waits up to `seconds` for the job to end.
bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error);
// A running job stops at its next check; a finished one stays as it is.
bool jobs_cancel(Jobs *jobs, const char *id, Error *error);
// For a job that runs early: whether a job that it has passed is to write this path.
bool jobs_passed_writer(Jobs *jobs, const char *path);

typedef struct {
    int64_t most_ended;       // the newest are kept
    const char *skip_outputs; // leaves out jobs whose output is a name that starts so; or NULL
} JobFilter;

// Oldest first.
cJSON *jobs_list(Jobs *jobs, JobFilter filter);
JobTotals jobs_totals(Jobs *jobs);
