// The job queue. Jobs run at once on threads of their own, as far as that changes no result, and
// take turns at the device. Only the explicit waits here wait for the device.
#pragma once

#include "server/jobs/journal.h"

// A job as it stands. The caller deletes `json`.
typedef struct {
    JobState state;
    ErrorCode code; // if it failed
    bool is_final;  // This daemon will not change it any more.
    cJSON *json;
} JobView;

typedef struct {
    int64_t counts[JOB_STATE_COUNT]; // now for the first two states, ever for the others
    int64_t stalled; // Their threads show no sign of life, or have not heeded a cancellation.
    Tally tally;
} JobTotals;

typedef struct {
    int64_t longest_queue, longest_history;
    int64_t most_bytes; // of JSON, in each of the two
    double stall_seconds;
    Journal *journal; // may be NULL
    // Called after a failed job, and now and then while the device is idle. If it fails, no job
    // runs any more.
    bool (*check)(void *context, Error *error);
    void *context;
} JobsOptions;

// No job runs before jobs_begin.
Jobs *jobs_new(const JobsOptions *options, Error *error);
bool jobs_begin(Jobs *jobs, Error *error);
// Call this about ten times a second.
void jobs_tick(Jobs *jobs);
// Stops what is unfinished, ends all waits and refuses new jobs. Returns false if some thread does
// not stop. Then nothing that it uses may be freed.
bool jobs_stop(Jobs *jobs);
void jobs_free(Jobs *jobs);
// These two take no lock. The first gives the check's failure, once there was one. The second also
// fails while the device is held without progress.
bool jobs_are_sound(const Jobs *jobs, Error *error);
bool jobs_are_healthy(const Jobs *jobs, Error *error);

// The time and a number drawn at the start, so that none repeats even if the clock is set back.
JobId jobs_new_id(Jobs *jobs);
// Fails if no more jobs are taken now.
bool jobs_have_room(Jobs *jobs, Error *error);
// These three take over their JSON, even when they fail. The last two are for jobs from before a
// restart, which have ended or cannot go on. Ids must rise from call to call.
bool jobs_add(Jobs *jobs, JobOrder *order, Error *error);
bool jobs_add_record(Jobs *jobs, JobId id, cJSON *record, Error *error);
bool jobs_add_failed(Jobs *jobs, JobOrder *order, const Error *cause, Error *error);
// Waits up to `seconds` for the job to end.
bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error);
// A running job stops at its next check; a finished one stays as it is.
bool jobs_cancel(Jobs *jobs, const char *id, Error *error);

typedef struct {
    int64_t most_ended;       // the newest are kept
    const char *skip_outputs; // leaves out jobs whose output is a name that starts so; or NULL
} JobFilter;

// Oldest first.
cJSON *jobs_list(Jobs *jobs, JobFilter filter);
JobTotals jobs_totals(Jobs *jobs);
