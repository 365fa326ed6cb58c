// What is handed to the queue to make a job, and what the job reports back.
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

// Only the running job writes its report. Others see the report when the job has ended.
typedef struct {
    cJSON *params, *result, *warnings;
    Tally tally;
    Monitor monitor;
    // The job runs in another job's pause. If it then sets `must_wait`, or fails for lack of
    // memory, it must leave no trace, and it will be run again.
    bool is_early, must_wait;
} JobReport;

typedef struct {
    JobId id;
    const char *op; // must outlive the job
    cJSON *params;
    cJSON *request; // only what the user gave; kept as long as the job
    // Lists of names, paths and globs. Two jobs keep their order if one writes what the other reads
    // or writes. A folder stands for all the files in it.
    cJSON *reads, *writes;
    bool keeps_turn; // The job passes no other job.
    void *state;
    bool (*run)(void *state, JobReport *report, Error *error);
    void (*release)(void *state); // This is called once, before the job is seen to end.
} JobOrder;
