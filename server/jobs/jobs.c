#include "server/jobs/queue.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "server/jobs/claims.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TIME_DIGITS 10
#define CHECK_SECONDS 1.0     // between checks of an idle device
#define BUSY_CHECK_SECONDS 10 // while all jobs wait for files
// A thread may be in a compiler or a file system that does not return soon. Its job is then ended
// without it.
#define PATIENCE_SECONDS 0.5
#define STOPPING_SECONDS 5

Jobs *jobs_new(const JobsOptions *options, Error *error) {
    Jobs *jobs = allocate(1, sizeof *jobs, error);
    if (jobs) {
        *jobs = (Jobs){.options = *options,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .ended = PTHREAD_COND_INITIALIZER,
                       .halted = PTHREAD_COND_INITIALIZER,
                       .end = &jobs->first,
                       .id_suffix = system_random(),
                       .turn = {.changed = PTHREAD_COND_INITIALIZER, .stalls_at = INFINITY},
                       .idler = {.jobs = jobs}};
    }
    return jobs;
}

static void *check_while_idle(void *queue) {
    Jobs *jobs = queue;
    pthread_mutex_lock(&jobs->lock);
    while (!jobs->is_halting) {
        if (!wait_until(&jobs->halted, &jobs->lock, system_seconds() + CHECK_SECONDS) &&
            !jobs->turn.holder && jobs->turn.wanted == 0 &&
            (jobs->attempts == 0 || system_seconds() > jobs->turn.taken + BUSY_CHECK_SECONDS)) {
            pthread_mutex_unlock(&jobs->lock);
            attempt_check_device(&jobs->idler);
            pthread_mutex_lock(&jobs->lock);
        }
    }
    jobs->has_begun = false;
    pthread_cond_broadcast(&jobs->ended);
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

bool jobs_begin(Jobs *jobs, Error *error) {
    pthread_t checker;
    pthread_mutex_lock(&jobs->lock);
    const int number = pthread_create(&checker, NULL, check_while_idle, jobs);
    if (number == 0) {
        pthread_detach(checker);
        jobs->has_begun = true;
        admission_dispatch(jobs);
    }
    pthread_mutex_unlock(&jobs->lock);
    return number == 0 || FAIL_ERRNO(error, number, "Cannot start a thread");
}

static void end_overdue(Jobs *jobs, double stopped) {
    for (int i = 0; i < jobs->attempts; i++) {
        Job *job = jobs->attempted[i];
        const double asked = job->cancel_asked ? job->cancelled : stopped;
        if (system_seconds() > asked + PATIENCE_SECONDS && !job->is_ending &&
            !job->attempt.is_committing) {
            job->cancel_asked = true;
            queue_end_job(job, JOB_CANCELLED, NULL);
        }
    }
}

void jobs_tick(Jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    end_overdue(jobs, INFINITY);
    admission_dispatch(jobs);
    pthread_mutex_unlock(&jobs->lock);
}

static bool is_committing(const Jobs *jobs) {
    bool found = false;
    for (int i = 0; i < jobs->attempts; i++) {
        found = found || jobs->attempted[i]->attempt.is_committing;
    }
    return found;
}

bool jobs_stop(Jobs *jobs) {
    const double start = system_seconds();
    pthread_mutex_lock(&jobs->lock);
    queue_halt(jobs);
    while ((jobs->attempts > 0 || jobs->has_begun) &&
           (system_seconds() < start + STOPPING_SECONDS || is_committing(jobs))) {
        wait_until(&jobs->ended, &jobs->lock, system_seconds() + PATIENCE_SECONDS / 4);
        end_overdue(jobs, jobs->options.journal ? INFINITY : start);
    }
    const bool has_stopped = jobs->attempts == 0 && !jobs->has_begun;
    pthread_mutex_unlock(&jobs->lock);
    if (!jobs->has_fault) {
        journal_note_stop(jobs->options.journal);
    }
    return has_stopped;
}

void jobs_free(Jobs *jobs) {
    while (jobs && jobs->first) {
        Job *job = jobs->first;
        jobs->first = job->next;
        job_order_release(&job->order);
        cJSON_Delete(job->record);
        free(job);
    }
    free(jobs);
}

bool jobs_are_sound(const Jobs *jobs, Error *error) {
    const bool has_fault = jobs->has_fault;
    if (has_fault) {
        *error = jobs->fault;
    }
    return !has_fault;
}

bool jobs_are_healthy(const Jobs *jobs, Error *error) {
    return jobs_are_sound(jobs, error) &&
           (system_seconds() < jobs->turn.stalls_at ||
            FAIL(error, ERROR_STALLED,
                 "The device has been held for over %.0f s without progress. If a kernel or the "
                 "driver hangs, restart tomod. If the device is only slow, raise --stall-seconds.",
                 jobs->options.stall_seconds));
}

static int64_t microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void write_base_36(char *digits, int count, uint64_t number) {
    for (; count-- > 0; number /= 36) {
        digits[count] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36];
    }
}

JobId jobs_new_id(Jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    int64_t number = max64(jobs->last_id + 1, microseconds_now());
    jobs->last_id = number;
    pthread_mutex_unlock(&jobs->lock);
    JobId id = {""};
    write_base_36(id.text, TIME_DIGITS, number);
    write_base_36(id.text + TIME_DIGITS, sizeof id.text - 1 - TIME_DIGITS, jobs->id_suffix);
    return id;
}

static bool has_room(const Jobs *jobs, Error *error) {
    if (!jobs_are_sound(jobs, error)) {
        return false;
    }
    if (jobs->is_halting) {
        return FAIL(error, ERROR_STOPPING, "tomod is stopping and takes no more jobs.");
    }
    if (jobs->unfinished_bytes > jobs->options.most_bytes) {
        return FAIL(error, ERROR_QUEUE_FULL,
                    "The parameters of the waiting jobs take over %s, which is the limit. Try "
                    "again later, or upload long lists as arrays.",
                    format_bytes(jobs->options.most_bytes).text);
    }
    return jobs->totals.counts[JOB_QUEUED] < jobs->options.longest_queue ||
           FAIL(error, ERROR_QUEUE_FULL,
                "%" PRId64 " jobs are waiting, which is the limit. Try again later, or raise "
                "--max-queue.",
                jobs->options.longest_queue);
}

bool jobs_have_room(Jobs *jobs, Error *error) {
    pthread_mutex_lock(&jobs->lock);
    const bool ok = has_room(jobs, error);
    pthread_mutex_unlock(&jobs->lock);
    return ok;
}

// Returns with the lock, unless it fails. The id tells when the job was submitted.
static Job *append_job(Jobs *jobs, JobOrder *order, Error *error) {
    Job *job = allocate(1, sizeof *job, error);
    if (!job) {
        job_order_release(order);
        return NULL;
    }
    const int64_t time = strtoll(short_text("%.*s", TIME_DIGITS, order->id.text).text, NULL, 36);
    *job = (Job){jobs,
                 *order,
                 .bytes = json_bytes(order->params) + json_bytes(order->request) +
                          json_bytes(order->reads),
                 .submitted = system_seconds() - 1e-6 * (double)max64(microseconds_now() - time, 0),
                 .seconds = order->is_live ? 1e-3 : 0,
                 .is_long = order->is_live,
                 .knows_files = !claims_have_a_file(order->reads)};
    pthread_mutex_lock(&jobs->lock);
    jobs->last_id = max64(jobs->last_id, time);
    *jobs->end = job;
    jobs->end = &job->next;
    jobs->unfinished_bytes += job->bytes;
    return job;
}

bool jobs_add(Jobs *jobs, JobOrder *order, Error *error) {
    if (!append_job(jobs, order, error)) {
        return false;
    }
    jobs->totals.counts[JOB_QUEUED]++;
    if (jobs->is_halting) {
        queue_halt(jobs);
    }
    admission_dispatch(jobs);
    pthread_mutex_unlock(&jobs->lock);
    return true;
}

bool jobs_add_record(Jobs *jobs, JobId id, cJSON *record, Error *error) {
    Job *job = append_job(jobs, &(JobOrder){.id = id}, error);
    if (!job) {
        cJSON_Delete(record);
        return false;
    }
    job->is_ending = true;
    job->error.code = error_code_named(json_text(json_get(record, "error"), "code"));
    queue_add_to_history(job,
                         json_is_text(record, "state", job_state_name(JOB_DONE)) ? JOB_DONE
                         : json_is_text(record, "state", job_state_name(JOB_FAILED))
                             ? JOB_FAILED
                             : JOB_CANCELLED,
                         record);
    pthread_mutex_unlock(&jobs->lock);
    return true;
}

bool jobs_add_failed(Jobs *jobs, JobOrder *order, const Error *cause, Error *error) {
    Job *job = append_job(jobs, order, error);
    if (job) {
        jobs->totals.counts[JOB_QUEUED]++;
        job->error = *cause;
        queue_end_job(job, JOB_FAILED, NULL);
        pthread_mutex_unlock(&jobs->lock);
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
              "There is no job \"%.100s\". Only the last %" PRId64 " finished jobs are kept%s.", id,
              jobs->options.longest_history,
              jobs->options.journal ? "" : ", and without --state-dir none from before a restart");
    return NULL;
}

static cJSON *job_json(const Job *job) {
    return job->record ? cJSON_Duplicate(job->record, true) : job_describe(job, job->state, NULL);
}

// A journal keeps the jobs of a queue that halts, for the next daemon.
static bool is_final(const Job *job) {
    return job_has_ended(job) ||
           (job->jobs->is_halting && job->jobs->options.journal && !job->is_ending &&
            !(job->is_attempted && job->attempt.is_committing));
}

bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error) {
    const double end = system_seconds() + seconds;
    pthread_mutex_lock(&jobs->lock);
    Job *job = find_job(jobs, id, error);
    if (job) {
        job->waiters++;
        while (!is_final(job) && seconds > 0 && wait_until(&jobs->ended, &jobs->lock, end)) {
        }
        job->waiters--;
        *view = (JobView){job->state, job->state == JOB_FAILED ? job->error.code : 0, is_final(job),
                          job_json(job)};
    }
    pthread_mutex_unlock(&jobs->lock);
    return job != NULL;
}

bool jobs_cancel(Jobs *jobs, const char *id, Error *error) {
    pthread_mutex_lock(&jobs->lock);
    Job *job = find_job(jobs, id, error);
    if (job && !job->is_ending && !job->cancel_asked) {
        job->cancelled = system_seconds();
        job->cancel_asked = true;
        if (!job->is_attempted) {
            queue_end_job(job, JOB_CANCELLED, NULL);
            admission_dispatch(jobs);
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return job != NULL;
}

static bool is_skipped(const Job *job, JobFilter filter) {
    const char *output =
        json_text(job->record ? json_get(job->record, "params") : job->order.params, "output");
    return filter.skip_outputs && output && text_starts_with(output, filter.skip_outputs);
}

cJSON *jobs_list(Jobs *jobs, JobFilter filter) {
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&jobs->lock);
    int64_t ended = 0;
    for (const Job *job = jobs->first; job; job = job->next) {
        ended += job_has_ended(job) && !is_skipped(job, filter);
    }
    for (const Job *job = jobs->first; job; job = job->next) {
        if (!is_skipped(job, filter) && !(job_has_ended(job) && ended-- > filter.most_ended)) {
            cJSON_AddItemToArray(list, job_json(job));
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

JobTotals jobs_totals(Jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    JobTotals totals = jobs->totals;
    for (int i = 0; i < jobs->attempts; i++) {
        const Job *job = jobs->attempted[i];
        totals.stalled += job_has_ended(job) ||
                          (!job->attempt.wants_turn &&
                           system_seconds() > job->attempt.last_sign + jobs->options.stall_seconds);
    }
    pthread_mutex_unlock(&jobs->lock);
    return totals;
}
