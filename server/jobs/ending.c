// How jobs end, and the history of those that have.

#include "server/jobs/queue.h"

#include "lib/base/system.h"
#include "server/common/log.h"

#include <stdlib.h>

void queue_set_state(Job *job, JobState state) {
    job->jobs->totals.counts[job->state]--;
    job->jobs->totals.counts[state]++;
    job->state = state;
}

void queue_add_to_history(Job *newest, JobState state, cJSON *record) {
    Jobs *jobs = newest->jobs;
    newest->state = state;
    newest->record = record;
    jobs->unfinished_bytes -= newest->bytes;
    jobs->history_bytes += newest->bytes = json_bytes(record);
    jobs->history++;
    for (Job **link = &jobs->first; *link && (jobs->history > jobs->options.longest_history ||
                                              jobs->history_bytes > jobs->options.most_bytes);) {
        Job *job = *link;
        if (!job_is_over(job) || job->waiters > 0 || job == newest) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        jobs->end = job->next ? jobs->end : link;
        jobs->history--;
        jobs->history_bytes -= job->bytes;
        cJSON_Delete(job->record);
        free(job);
    }
}

static JobId oldest_in_history(const Job *newest) {
    const Job *job = newest->jobs->first;
    while (job != newest && !job_has_ended(job)) {
        job = job->next;
    }
    return job->order.id;
}

// A later job that is planning may have seen the files as they were before this job wrote them.
static void warn_planners(const Job *job) {
    for (int i = 0; i < job->jobs->attempts; i++) {
        Attempt *other = &job->jobs->attempted[i]->attempt;
        JSON_EACH(written, other->is_planned ? NULL : job->order.writes) {
            cJSON_AddItemToArray(other->missed, cJSON_Duplicate(written, false));
        }
    }
}

void queue_release_job(Job *job) {
    const JobSteps *steps = job->order.steps;
    job->order.steps = NULL;
    if (steps) {
        pthread_mutex_unlock(&job->jobs->lock);
        steps->release(job->order.state);
        pthread_mutex_lock(&job->jobs->lock);
    }
}

void queue_end_job(Job *job, JobState state, const JobReport *report) {
    Jobs *jobs = job->jobs;
    job->is_ending = true;
    cJSON *record = job_describe(job, state, report);
    const JobId oldest = oldest_in_history(job);
    const Error error = job->error;
    const char *op = job->order.op;
    if (!job->is_attempted) {
        queue_release_job(job);
    }
    pthread_mutex_unlock(&jobs->lock);
    journal_end(jobs->options.journal, &job->order.id, record, &oldest);
    log_line("job %s %s %s after %.3f s%s%s", job->order.id.text, op, job_state_name(state),
             system_seconds() - job->submitted, state == JOB_FAILED ? ": " : "",
             state == JOB_FAILED ? error.message : "");
    pthread_mutex_lock(&jobs->lock);
    if (state == JOB_DONE) {
        warn_planners(job);
    }
    if (!job->is_attempted) {
        job_order_release(&job->order);
    }
    queue_set_state(job, state);
    tally_add(&jobs->totals.tally, report ? report->tally : (Tally){0});
    admission_unblock(job);
    queue_add_to_history(job, state, record);
    pthread_cond_broadcast(&jobs->ended);
}

static Job *first_waiting(const Jobs *jobs) {
    Job *job = jobs->first;
    while (job && (job->is_ending || job->is_attempted)) {
        job = job->next;
    }
    return job;
}

void queue_halt(Jobs *jobs) {
    jobs->is_halting = true;
    for (Job *job = NULL; !jobs->options.journal && (job = first_waiting(jobs));) {
        job->error = jobs->fault;
        queue_end_job(job, jobs->has_fault ? JOB_FAILED : JOB_CANCELLED, NULL);
    }
    pthread_cond_broadcast(&jobs->ended);
    pthread_cond_signal(&jobs->halted);
}
