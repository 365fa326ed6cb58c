#include "server/jobs/job.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "server/log.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct Jobs {
    int64_t longest_queue, longest_history;
    pthread_t worker;
    pthread_mutex_t lock;
    pthread_cond_t submitted, ended;
    Job *first, **end; // in order of submission
    int64_t history;   // how many of them have ended
    int64_t last_id;
    JobTotals totals;
    bool stopping;
};

static void set_state(Jobs *jobs, Job *job, JobState state) {
    jobs->totals.counts[job->state]--;
    jobs->totals.counts[state]++;
    job->state = state;
}

static void trim_history(Jobs *jobs, const Job *newest) {
    for (Job **link = &jobs->first; *link && jobs->history > jobs->longest_history;) {
        Job *job = *link;
        if (!job_has_ended(job) || job->waiters > 0 || job == newest) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        jobs->end = job->next ? jobs->end : link;
        jobs->history--;
        job_free(job);
    }
}

// With the lock, which it gives up meanwhile, for a job that this thread has claimed.
static void end_job(Jobs *jobs, Job *job, JobState state, const JobReport *report) {
    pthread_mutex_unlock(&jobs->lock);
    job->order.release(job->order.state);
    const double now = system_seconds();
    log_line("job %s %s %s after %.3f s%s%s", job->order.id.text, job->order.op,
             job_state_name(state), now - job->submitted, state == JOB_FAILED ? ": " : "",
             state == JOB_FAILED ? job->error.message : "");
    pthread_mutex_lock(&jobs->lock);
    job->report = *report;
    job->ended = now;
    set_state(jobs, job, state);
    tally_add(&jobs->totals.tally, report->tally);
    jobs->history++;
    trim_history(jobs, job);
    pthread_cond_broadcast(&jobs->ended);
}

static bool note_progress(void *context, double fraction) {
    Job *job = context;
    double known = job->progress;
    while (fraction > known && !atomic_compare_exchange_weak(&job->progress, &known, fraction)) {
    }
    return !job->cancel_asked;
}

static void run_job(Jobs *jobs, Job *job) {
    job->claimed = true;
    job->started = system_seconds();
    set_state(jobs, job, JOB_RUNNING);
    pthread_mutex_unlock(&jobs->lock);
    JobReport report = {.params = cJSON_Duplicate(job->order.params, true),
                        .result = cJSON_CreateObject(),
                        .warnings = cJSON_CreateArray(),
                        .monitor = {note_progress, job, 0, 1}};
    const bool ok = job->order.run(job->order.state, &report, &job->error);
    pthread_mutex_lock(&jobs->lock);
    const JobState failure = job->error.code == ERROR_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
    end_job(jobs, job, ok ? JOB_DONE : failure, &report);
}

static Job *first_unclaimed(const Jobs *jobs) {
    Job *job = jobs->first;
    while (job && job->claimed) {
        job = job->next;
    }
    return job;
}

static void cancel_job(Jobs *jobs, Job *job) {
    job->cancel_asked = true;
    if (!job->claimed) {
        job->claimed = true;
        end_job(jobs, job, JOB_CANCELLED, &(JobReport){0});
    }
}

static void *work(void *argument) {
    Jobs *jobs = argument;
    pthread_mutex_lock(&jobs->lock);
    for (Job *job = NULL; (job = first_unclaimed(jobs)) || !jobs->stopping;) {
        if (!job) {
            pthread_cond_wait(&jobs->submitted, &jobs->lock);
        } else if (jobs->stopping) {
            cancel_job(jobs, job);
        } else {
            run_job(jobs, job);
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

Jobs *jobs_start(int64_t longest_queue, int64_t longest_history, Error *error) {
    Jobs *jobs = allocate(1, sizeof *jobs, error);
    if (!jobs) {
        return NULL;
    }
    *jobs = (Jobs){.longest_queue = longest_queue,
                   .longest_history = longest_history,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .submitted = PTHREAD_COND_INITIALIZER,
                   .ended = PTHREAD_COND_INITIALIZER,
                   .end = &jobs->first};
    int number = pthread_create(&jobs->worker, NULL, work, jobs);
    if (number != 0) {
        error_set_errno(error, number, "Cannot start the worker");
        free(jobs);
        return NULL;
    }
    return jobs;
}

void jobs_stop(Jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    const bool stopped = jobs->stopping;
    jobs->stopping = true;
    for (Job *job = jobs->first; job; job = job->next) {
        job->cancel_asked = true;
    }
    pthread_cond_signal(&jobs->submitted);
    pthread_mutex_unlock(&jobs->lock);
    if (!stopped) {
        pthread_join(jobs->worker, NULL);
    }
}

void jobs_free(Jobs *jobs) {
    if (!jobs) {
        return;
    }
    jobs_stop(jobs);
    while (jobs->first) {
        Job *job = jobs->first;
        jobs->first = job->next;
        job_free(job);
    }
    free(jobs);
}

JobId jobs_new_id(Jobs *jobs) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    pthread_mutex_lock(&jobs->lock);
    int64_t number = max64(jobs->last_id + 1, (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
    jobs->last_id = number;
    pthread_mutex_unlock(&jobs->lock);
    JobId id = {""};
    for (int digit = 9; digit >= 0; digit--, number /= 36) {
        id.text[digit] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36];
    }
    return id;
}

static bool has_room(const Jobs *jobs, Error *error) {
    if (jobs->stopping) {
        return FAIL(error, ERROR_STOPPING, "tomod is stopping and takes no more jobs.");
    }
    return jobs->totals.counts[JOB_QUEUED] < jobs->longest_queue ||
           FAIL(error, ERROR_QUEUE_FULL,
                "%" PRId64 " jobs are waiting, which is the limit. Try again later, or raise "
                "--max-queue.",
                jobs->longest_queue);
}

bool jobs_submit(Jobs *jobs, const JobOrder *order, Error *error) {
    pthread_mutex_lock(&jobs->lock);
    Job *job = has_room(jobs, error) ? allocate(1, sizeof *job, error) : NULL;
    if (job) {
        job->order = *order;
        job->submitted = system_seconds();
        *jobs->end = job;
        jobs->end = &job->next;
        jobs->totals.counts[JOB_QUEUED]++;
        pthread_cond_signal(&jobs->submitted);
    }
    pthread_mutex_unlock(&jobs->lock);
    if (!job) {
        order->release(order->state);
        cJSON_Delete(order->params);
    }
    return job != NULL;
}

static Job *find_job(const Jobs *jobs, const char *id, Error *error) {
    for (Job *job = jobs->first; job; job = job->next) {
        if (strcmp(job->order.id.text, id) == 0) {
            return job;
        }
    }
    error_set(error, ERROR_NO_SUCH_JOB, "",
              "There is no job \"%.100s\". Only the last %" PRId64 " finished jobs are kept, and "
              "none from before a restart.",
              id, jobs->longest_history);
    return NULL;
}

bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error) {
    const double end = system_seconds() + seconds;
    const struct timespec deadline = {(time_t)end, (long)((end - floor(end)) * 1e9)};
    pthread_mutex_lock(&jobs->lock);
    Job *job = find_job(jobs, id, error);
    if (job) {
        job->waiters++;
        while (!job_has_ended(job) && seconds > 0 &&
               pthread_cond_clockwait(&jobs->ended, &jobs->lock, CLOCK_MONOTONIC, &deadline) == 0) {
        }
        job->waiters--;
        *view =
            (JobView){job->state, job->state == JOB_FAILED ? job->error.code : 0, job_json(job)};
    }
    pthread_mutex_unlock(&jobs->lock);
    return job != NULL;
}

bool jobs_cancel(Jobs *jobs, const char *id, Error *error) {
    pthread_mutex_lock(&jobs->lock);
    Job *job = find_job(jobs, id, error);
    if (job) {
        cancel_job(jobs, job);
    }
    pthread_mutex_unlock(&jobs->lock);
    return job != NULL;
}

cJSON *jobs_list(Jobs *jobs) {
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&jobs->lock);
    for (const Job *job = jobs->first; job; job = job->next) {
        cJSON_AddItemToArray(list, job_json(job));
    }
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

JobTotals jobs_totals(Jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    JobTotals totals = jobs->totals;
    pthread_mutex_unlock(&jobs->lock);
    return totals;
}
