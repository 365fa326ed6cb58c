// The thread that attempts a job.

#include "server/jobs/queue.h"

#include "lib/base/system.h"
#include "server/common/log.h"

#include <math.h>

static bool may_go_on(const Job *job) {
    return !job->cancel_asked && !job->attempt.is_put_back && !job->jobs->is_halting;
}

static bool take_progress(void *context, double fraction) {
    Job *job = context;
    double known = job->progress;
    while (fraction > known && !atomic_compare_exchange_weak(&job->progress, &known, fraction)) {
    }
    job->attempt.last_sign = system_seconds();
    job->attempt.is_crowded = job->jobs->attempts > 1;
    return may_go_on(job);
}

static void take_trend(void *context, const Trend *trend, bool is_new) {
    Job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    job->attempt.trend = *trend;
    job->attempt.solves += is_new;
    pthread_mutex_unlock(&job->jobs->lock);
}

static void take_status(void *context, cJSON *status) {
    Job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    const bool is_first = !job->attempt.status;
    cJSON_Delete(job->attempt.status);
    job->attempt.status = status;
    job->attempt.is_live = status != NULL;
    if (is_first) {
        admission_unblock(job);
        admission_dispatch(job->jobs);
    }
    pthread_mutex_unlock(&job->jobs->lock);
}

bool attempt_check_device(Job *job) {
    Jobs *jobs = job->jobs;
    Error fault;
    turns_take(job);
    const bool is_sound = jobs->options.check(jobs->options.context, &fault);
    turns_leave(job);
    pthread_mutex_lock(&jobs->lock);
    if (!is_sound && !jobs->has_fault) {
        jobs->fault = fault;
        jobs->has_fault = true;
        queue_halt(jobs);
    }
    pthread_mutex_unlock(&jobs->lock);
    return is_sound;
}

static bool refuse_to_go_on(Error *error) {
    return FAIL(error, ERROR_CANCELLED, "The job was cancelled.");
}

static bool plan(Job *job, JobReport *report, Error *error) {
    const bool is_sound = job->order.steps->plan(job->order.state, report, error);
    turn_leave();
    pthread_mutex_lock(&job->jobs->lock);
    const bool is_admitted = admission_judge_plan(job, report, is_sound) && !job->is_ending;
    if (is_admitted) {
        job->started = job->attempt.began;
        report->is_short = !job->is_long;
        queue_set_state(job, JOB_RUNNING);
    }
    pthread_mutex_unlock(&job->jobs->lock);
    return is_admitted ? is_sound : refuse_to_go_on(error);
}

// From here on, the job can no longer be cancelled.
static bool commit(Job *job, const JobReport *report, Error *error) {
    turn_leave();
    pthread_mutex_lock(&job->jobs->lock);
    const bool commits = job->attempt.is_committing = may_go_on(job);
    job->jobs->turn.kept_until = 0;
    pthread_cond_broadcast(&job->jobs->turn.changed);
    pthread_mutex_unlock(&job->jobs->lock);
    return (commits || refuse_to_go_on(error)) &&
           journal_note_outputs(job->jobs->options.journal, &job->order, report->outputs, error) &&
           job->order.steps->commit(job->order.state, error);
}

// JOB_QUEUED stands for another attempt, which may come only after a restart.
static JobState outcome_of(Job *job, bool ok) {
    const Jobs *jobs = job->jobs;
    const bool was_stopped = job->error.code == ERROR_CANCELLED;
    if (ok || (job->cancel_asked && was_stopped)) {
        return ok ? JOB_DONE : JOB_CANCELLED;
    }
    if (jobs->has_fault || (jobs->is_halting && was_stopped)) {
        job->error = jobs->fault;
        return jobs->options.journal ? JOB_QUEUED : jobs->has_fault ? JOB_FAILED : JOB_CANCELLED;
    }
    if (job->error.code == ERROR_OUT_OF_MEMORY && !job->attempt.is_committing &&
        admission_retries(job)) {
        log_line("job %s %s waits for memory that other jobs hold", job->order.id.text,
                 job->order.op);
        return JOB_QUEUED;
    }
    return was_stopped ? JOB_QUEUED : JOB_FAILED;
}

static void remove_attempt(Job *job) {
    Jobs *jobs = job->jobs;
    int kept = 0;
    for (int i = 0; i < jobs->attempts; i++) {
        jobs->attempted[kept] = jobs->attempted[i];
        kept += jobs->attempted[i] != job;
    }
    jobs->attempts = kept;
    job->is_attempted = false;
    cJSON_Delete(job->attempt.missed);
    cJSON_Delete(job->attempt.status);
    job->attempt.status = NULL;
    admission_unblock(job);
}

// The lock is given up several times. Meanwhile the job may be ended by its cancellation.
static void conclude(Job *job, JobState state, const JobReport *report) {
    Jobs *jobs = job->jobs;
    if (state == JOB_QUEUED && !jobs->has_fault) { // A lost device counts as a crash.
        pthread_mutex_unlock(&jobs->lock);
        journal_set_running(jobs->options.journal, &job->order.id, false);
        pthread_mutex_lock(&jobs->lock);
    }
    if (state == JOB_QUEUED &&
        (job->cancel_asked || (jobs->is_halting && !jobs->options.journal))) {
        job->error = jobs->fault;
        state = jobs->has_fault && !job->cancel_asked ? JOB_FAILED : JOB_CANCELLED;
    }
    if (state == JOB_QUEUED) {
        queue_set_state(job, JOB_QUEUED);
        job->started = 0;
        job->progress = 0;
        remove_attempt(job);
        return;
    }
    queue_release_job(job);
    if (!job->is_ending) {
        queue_end_job(job, state, report);
    }
    job_order_release(&job->order);
    remove_attempt(job);
}

static void *run_attempt(void *argument) {
    Job *job = argument;
    Jobs *jobs = job->jobs;
    const JobOrder *order = &job->order;
    const Scheduler scheduler = {{take_progress, job, 0, 1, take_trend},
                                 turns_take,
                                 turns_leave,
                                 turns_is_up,
                                 admission_make_room,
                                 admission_seniors};
    JobReport report = {cJSON_Duplicate(order->params, true), cJSON_CreateObject(),
                        .monitor = scheduler.monitor,         .announce = take_status,
                        .files = cJSON_CreateArray(),         .outputs = cJSON_CreateArray()};
    Error error = {0};
    journal_set_running(jobs->options.journal, &order->id, true);
    turn_adopt(&scheduler);
    const bool ok = plan(job, &report, &error) &&
                    order->steps->run(order->state, &report, &error) &&
                    commit(job, &report, &error);
    turn_leave();
    order->steps->close(order->state, &report);
    turn_adopt(NULL);
    if (!ok && error.code != ERROR_CANCELLED &&
        (job->attempt.has_had_turn || error.code == ERROR_DEVICE)) {
        attempt_check_device(job);
    }

    pthread_mutex_lock(&jobs->lock);
    job->error = error;
    report.tally.compute_s = fmax(report.tally.compute_s - job->attempt.waited, 0);
    conclude(job, outcome_of(job, ok), &report);
    job_report_delete_json(&report);
    admission_dispatch(jobs);
    pthread_cond_broadcast(&jobs->ended);
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

bool attempt_begin(Job *job) {
    Jobs *jobs = job->jobs;
    const double now = system_seconds();
    job->attempt = (Attempt){now, .last_sign = now, .is_crowded = jobs->attempts > 0,
                             .is_live = job->order.is_live, .missed = cJSON_CreateArray()};
    job->is_attempted = true;
    jobs->attempted[jobs->attempts++] = job;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_attempt, job) != 0) {
        remove_attempt(job); // The next tick tries again.
        return false;
    }
    pthread_detach(thread);
    return true;
}
