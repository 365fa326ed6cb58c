// The job queue and its one worker, which runs jobs in the order of their submission.
// No function here waits for the device, but for the explicit waits.
#pragma once

#include "lib/base/monitor.h"
#include "lib/json/json.h"
#include "lib/pipeline/tally.h"

typedef struct Jobs Jobs;

typedef struct {
    char text[16];
} JobId;

typedef enum {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT
} JobState;
const char *job_state_name(JobState state);

// A running job's own to fill; others see it when the job has ended.
typedef struct {
    cJSON *params, *result, *warnings;
    Tally tally;
    Monitor monitor;
} JobReport;

typedef struct {
    JobId id;
    const char *op; // must outlive the job
    cJSON *params;
    void *state;
    bool (*run)(void *state, JobReport *report, Error *error);
    void (*release)(void *state); // once, whether or not it ran, and before it is seen to end
} JobOrder;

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

Jobs *jobs_start(int64_t longest_queue, int64_t longest_history, Error *error);
// Cancels what is unfinished, ends all waits and refuses new jobs.
void jobs_stop(Jobs *jobs);
void jobs_free(Jobs *jobs);

// Made from the time, so that a restart does not hand out an old one.
JobId jobs_new_id(Jobs *jobs);
// Takes over the order even when it fails.
bool jobs_submit(Jobs *jobs, const JobOrder *order, Error *error);
// Waits up to `seconds` for the job to end.
bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error);
// A running job stops at its next check; a finished one stays as it is.
bool jobs_cancel(Jobs *jobs, const char *id, Error *error);
// Oldest first.
cJSON *jobs_list(Jobs *jobs);
JobTotals jobs_totals(Jobs *jobs);
