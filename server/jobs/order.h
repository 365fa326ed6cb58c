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

// Of one attempt at a job, whose thread alone writes it.
typedef struct {
    cJSON *params, *result, *warnings;
    Tally tally;
    Monitor monitor;
    void (*announce)(void *monitor_context, cJSON *status); // as in Call
    double seconds;                                         // what the plan is expected to take
    bool is_short;                                          // what the queue makes of that
    cJSON *files;                                           // the paths that planning has looked at
    cJSON *outputs; // the identities of the files that are ready to be put in place
} JobReport;

// An attempt calls the first three in turn while they succeed, and then `close`. Until `commit` it
// must leave no trace, because the job may be put back in the queue and attempted again.
typedef struct {
    bool (*plan)(void *state, JobReport *report, Error *error);
    bool (*run)(void *state, JobReport *report, Error *error);
    bool (*commit)(void *state, Error *error);
    void (*close)(void *state, JobReport *report);
    void (*release)(void *state); // This is called once, after the last attempt.
} JobSteps;

typedef struct {
    JobId id;
    const char *op; // must outlive the job
    cJSON *params;
    cJSON *request;        // only what the user gave
    cJSON *reads, *writes; // see claims.h
    cJSON *own_files;      // the `outputs` of its attempts before a restart
    bool is_live;          // It goes at the pace of a scan.
    bool reads_live;       // It can read a file that a live job is still writing.
    int crashes;           // of the daemon, while this job ran
    const JobSteps *steps;
    void *state;
} JobOrder;

// Releases the state, and deletes the JSON.
void job_order_release(JobOrder *order);
