#include "server/jobs/queue.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "server/common/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TIME_DIGITS 10

void queue_set_state(Job *job, JobState state) {
    job->jobs->totals.counts[job->state]--;
    job->jobs->totals.counts[state]++;
    job->state = state;
}

static void trim_history(Jobs *jobs, const Job *newest) {
    for (Job **link = &jobs->first; *link && (jobs->history > jobs->options.longest_history ||
                                              jobs->history_bytes > jobs->options.most_bytes);) {
        Job *job = *link;
        if (!job_has_ended(job) || job->waiters > 0 || job == newest) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        jobs->end = job->next ? jobs->end : link;
        jobs->history--;
        jobs->history_bytes -= job->bytes;
        job_free(job);
    }
}

void queue_end_job(Job *job, JobState state, const JobReport *report) {
    Jobs *jobs = job->jobs;
    pthread_mutex_unlock(&jobs->lock);
    job->order.release(job->order.state);
    const double now = system_seconds();
    log_line("job %s %s %s after %.3f s%s%s", job->order.id.text, job->order.op,
             job_state_name(state), now - job->submitted, state == JOB_FAILED ? ": " : "",
             state == JOB_FAILED ? job->error.message : "");
    const int64_t bytes =
        json_bytes(report->params) + json_bytes(report->result) + json_bytes(job->order.request);
    pthread_mutex_lock(&jobs->lock);
    job->report = *report;
    job->ended = now;
    queue_set_state(job, state);
    tally_add(&jobs->totals.tally, report->tally);
    jobs->unfinished_bytes -= job->bytes;
    if (report->params) {
        job_order_delete_json(&job->order);
        job->bytes = bytes;
    }
    jobs->history++;
    jobs->history_bytes += job->bytes;
    for (Job *later = job->next; later; later = later->next) {
        if (later->blocker == job) {
            later->blocker = NULL;
            jobs->wanted_pause = PAUSE_WITHIN_SLAB;
        }
    }
    trim_history(jobs, job);
    pthread_cond_broadcast(&jobs->ended);
}

void queue_cancel_job(Job *job) {
    job->cancel_asked = true;
    if (!job->claimed) {
        job->claimed = true;
        queue_end_job(job, JOB_CANCELLED, &(JobReport){0});
    }
}

Jobs *jobs_start(const JobsOptions *options, Error *error) {
    Jobs *jobs = allocate(1, sizeof *jobs, error);
    if (!jobs) {
        return NULL;
    }
    *jobs = (Jobs){.options = *options,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .submitted = PTHREAD_COND_INITIALIZER,
                   .ended = PTHREAD_COND_INITIALIZER,
                   .end = &jobs->first,
                   .id_suffix = system_random()};
    int number = pthread_create(&jobs->worker, NULL, worker_run, jobs);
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

bool jobs_are_sound(const Jobs *jobs, Error *error) {
    const bool has_fault = jobs->has_fault;
    if (has_fault) {
        *error = jobs->fault;
    }
    return !has_fault;
}

static void write_base_36(char *digits, int count, uint64_t number) {
    for (; count-- > 0; number /= 36) {
        digits[count] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36];
    }
}

JobId jobs_new_id(Jobs *jobs) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    pthread_mutex_lock(&jobs->lock);
    int64_t number = max64(jobs->last_id + 1, (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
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
    if (jobs->stopping) {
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

bool jobs_submit(Jobs *jobs, const JobOrder *order, Error *error) {
    const int64_t bytes =
        json_bytes(order->params) + json_bytes(order->request) + json_bytes(order->reads);
    pthread_mutex_lock(&jobs->lock);
    Job *job = has_room(jobs, error) ? allocate(1, sizeof *job, error) : NULL;
    if (job) {
        *job = (Job){jobs, *order, .bytes = bytes, .submitted = system_seconds()};
        *jobs->end = job;
        jobs->end = &job->next;
        jobs->totals.counts[JOB_QUEUED]++;
        jobs->unfinished_bytes += bytes;
        jobs->wanted_pause = PAUSE_WITHIN_SLAB;
        pthread_cond_signal(&jobs->submitted);
    }
    pthread_mutex_unlock(&jobs->lock);
    if (!job) {
        JobOrder refused = *order;
        refused.release(refused.state);
        job_order_delete_json(&refused);
        cJSON_Delete(refused.request);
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
              id, jobs->options.longest_history);
    return NULL;
}

bool jobs_read(Jobs *jobs, const char *id, double seconds, JobView *view, Error *error) {
    const double end = system_seconds() + seconds;
    pthread_mutex_lock(&jobs->lock);
    Job *job = find_job(jobs, id, error);
    if (job) {
        job->waiters++;
        while (!job_has_ended(job) && seconds > 0 && wait_until(&jobs->ended, &jobs->lock, end)) {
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
        queue_cancel_job(job);
    }
    pthread_mutex_unlock(&jobs->lock);
    return job != NULL;
}

bool jobs_passed_writer(Jobs *jobs, const char *path) {
    pthread_mutex_lock(&jobs->lock);
    bool found = false;
    for (const Job *job = jobs->first; !found && job != jobs->early; job = job->next) {
        found = !job_has_ended(job) && job_writes(job, path);
    }
    pthread_mutex_unlock(&jobs->lock);
    return found;
}

static bool is_skipped(const Job *job, JobFilter filter) {
    const char *output =
        json_text(job->report.params ? job->report.params : job->order.params, "output");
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
    pthread_mutex_unlock(&jobs->lock);
    return totals;
}
