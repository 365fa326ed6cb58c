// What the parts of the queue share, for server/jobs alone. Call these with the lock, unless they
// say otherwise.
#pragma once

#include "lib/base/turn.h"
#include "server/jobs/job.h"
#include "server/jobs/jobs.h"

#include <pthread.h>

#define MOST_ATTEMPTS 32 // at once, with those that were cancelled and have not stopped yet

typedef struct {
    Job *holder;
    pthread_cond_t changed;
    _Atomic int wanted;       // by so many jobs
    _Atomic double stalls_at; // unless the holder shows a sign of life
    double taken, counted;    // when the turn was last taken, and up to when time is accounted for
    double kept_until;        // for a short job that will probably want it again
    double lead_of_short;     // the time that short jobs have had beyond their share
    double least_served;      // of the long jobs that wanted the turn, when one last got it
} Turn;

struct Jobs {
    JobsOptions options;
    pthread_mutex_t lock;
    pthread_cond_t ended; // a job or an attempt
    Job *first, **end;    // in order of submission
    int64_t history;      // how many of them have ended
    int64_t history_bytes, unfinished_bytes;
    int64_t last_id;
    uint64_t id_suffix;
    JobTotals totals;

    Job *attempted[MOST_ATTEMPTS]; // from the most senior on
    _Atomic int attempts;
    double room_is_kept_until; // for a job that lacks memory
    Turn turn;
    Job idler; // stands for the thread that checks the device while no job uses it
    pthread_cond_t halted;
    bool has_begun;          // and that thread is alive
    _Atomic bool is_halting; // No job may go on, because of a stop or a fault.
    Error fault;             // set once, before the flag
    _Atomic bool has_fault;
};

// ending.c. The last three give up the lock meanwhile.
void queue_set_state(Job *job, JobState state);
// Keeps the record of a job that has ended, and forgets the oldest.
void queue_add_to_history(Job *newest, JobState state, cJSON *record);
// `report` may be NULL. Does not release the order of a job that is being attempted.
void queue_end_job(Job *job, JobState state, const JobReport *report);
// Releases the order, after the last attempt.
void queue_release_job(Job *job);
// Stops all jobs for good. Those that a journal does not keep are ended.
void queue_halt(Jobs *jobs);

// admission.c
// Begins attempts at the jobs that may run now. Call it whenever that may have changed.
void admission_dispatch(Jobs *jobs);
// Lets the jobs that wait for this one be looked at again.
void admission_unblock(const Job *job);
// Whether a job whose planning has ended, well or not, may go on. If not, it is put back.
bool admission_judge_plan(Job *job, const JobReport *report, bool is_sound);
// Whether a job that has run out of memory is to try again after others.
bool admission_retries(Job *job);
// These two are a Scheduler's, and take the lock.
bool admission_make_room(void *context);
Seniors admission_seniors(void *context);

// turns.c. These are a Scheduler's, and take the lock.
void turns_take(void *context);
void turns_leave(void *context);
bool turns_is_up(void *context);

// attempt.c
bool attempt_begin(Job *job);
// Without the lock. Fails if the device is lost, and halts the queue.
bool attempt_check_device(Job *job);
