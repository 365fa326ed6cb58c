// Which job runs when.

#include "server/jobs/queue.h"

#include "lib/base/system.h"

#include <math.h>

#define CHECK_SECONDS 1.0 // between checks while idle
#define FIRST_PAUSE 0.1   // a job that is done sooner is simply waited for
// After early jobs, the long job runs for this share of their time, so that it is not starved.
#define SHARE_OF_LONG_JOB 0.33
#define LONGEST_RESPITE 0.25

static void begin(Job *job) {
    job->started = system_seconds();
    queue_set_state(job, JOB_RUNNING);
}

static void use_pause(Jobs *jobs, Pause pause);

static bool take_report(void *context, double fraction, Pause pause) {
    Job *job = context;
    Jobs *jobs = job->jobs;
    if (!atomic_exchange(&job->has_begun, true)) {
        pthread_mutex_lock(&jobs->lock);
        begin(job);
        pthread_mutex_unlock(&jobs->lock);
    }
    double known = job->progress;
    while (fraction > known && !atomic_compare_exchange_weak(&job->progress, &known, fraction)) {
    }
    const Pause wanted = jobs->wanted_pause;
    if (job == jobs->current && wanted != PAUSE_NONE && pause >= wanted &&
        system_seconds() >= jobs->next_pause) {
        use_pause(jobs, pause);
    }
    // An early job also gives way when the long job below it is cancelled.
    return !job->cancel_asked && !jobs->current->cancel_asked;
}

static void take_trend(void *context, const Trend *trend, bool is_new) {
    Job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    job->trend = *trend;
    job->solves += is_new;
    pthread_mutex_unlock(&job->jobs->lock);
}

// With the lock, which it gives up meanwhile.
static JobState attempt(Job *job, JobReport *report) {
    job->claimed = true;
    job->solves = 0;
    pthread_mutex_unlock(&job->jobs->lock);
    *report = (JobReport){.params = cJSON_Duplicate(job->order.params, true),
                          .result = cJSON_CreateObject(),

                          .monitor = {take_report, job, 0, 1, take_trend},
                          .is_early = job != job->jobs->current};
    const bool ok = job->order.run(job->order.state, report, &job->error);
    pthread_mutex_lock(&job->jobs->lock);
    return ok ? JOB_DONE : job->error.code == ERROR_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
}

static void run_early(Job *job, Pause pause) {
    JobReport report;
    job->jobs->early = job;
    const JobState state = attempt(job, &report);
    job->jobs->early = NULL;
    const bool lacked_memory = state == JOB_FAILED && job->error.code == ERROR_OUT_OF_MEMORY;
    if (!(report.must_wait || lacked_memory || state == JOB_CANCELLED)) {
        queue_end_job(job, state, &report);
        return;
    }
    job_report_delete_json(&report);
    queue_set_state(job, JOB_QUEUED);
    job->tried = report.must_wait ? PAUSE_BETWEEN_SLABS : pause;
    job->started = 0;
    job->progress = 0;
    job->claimed = false;
    job->has_begun = false;
    if (job->cancel_asked) {
        queue_cancel_job(job);
    }
}

static const Job *find_blocker(const Jobs *jobs, const Job *job) {
    const Job *blocker = NULL;
    for (const Job *earlier = jobs->first; earlier != job; earlier = earlier->next) {
        blocker = !job_has_ended(earlier) && jobs_conflict(earlier, job) ? earlier : blocker;
    }
    return blocker;
}

// Notes what kind of pause is still of use.
static Job *next_early(Jobs *jobs, Pause pause) {
    Pause wanted = PAUSE_NONE;
    for (Job *job = jobs->first; job; job = job->next) {
        if (job->claimed || job->order.keeps_turn || job->blocker ||
            job->tried == PAUSE_BETWEEN_SLABS) {
            continue;
        }
        if (job->tried >= pause) {
            wanted = PAUSE_BETWEEN_SLABS;
        } else if (!(job->blocker = find_blocker(jobs, job))) {
            return job;
        }
    }
    jobs->wanted_pause = wanted;
    return NULL;
}

static void use_pause(Jobs *jobs, Pause pause) {
    const double start = system_seconds();
    pthread_mutex_lock(&jobs->lock);
    // Jobs that arrive meanwhile wait for the next pause.
    for (int64_t left = jobs->totals.counts[JOB_QUEUED]; !jobs->current->cancel_asked; left--) {
        Job *job = next_early(jobs, pause);
        if (!job || left == 0) {
            break;
        }
        run_early(job, pause);
    }
    pthread_mutex_unlock(&jobs->lock);
    const double now = system_seconds();
    jobs->paused_seconds += now - start;
    jobs->next_pause = now + fmin(SHARE_OF_LONG_JOB * (now - start), LONGEST_RESPITE);
}

// With the lock, which it gives up meanwhile.
static void check_soundness(Jobs *jobs) {
    pthread_mutex_unlock(&jobs->lock);
    const bool is_sound = jobs->options.check(jobs->options.context, &jobs->fault);
    pthread_mutex_lock(&jobs->lock);
    jobs->has_fault = !is_sound;
}

static void run_in_turn(Jobs *jobs, Job *job) {
    jobs->current = job;
    jobs->next_pause = system_seconds() + FIRST_PAUSE;
    jobs->paused_seconds = 0;
    job->has_begun = true;
    begin(job);
    JobReport report;
    const JobState state = attempt(job, &report);
    report.tally.compute_s = fmax(report.tally.compute_s - jobs->paused_seconds, 0);
    if (state == JOB_FAILED) {
        check_soundness(jobs);
    }
    job->error = jobs->has_fault ? jobs->fault : job->error;
    queue_end_job(job, state, &report);
}

static Job *first_unclaimed(const Jobs *jobs) {
    Job *job = jobs->first;
    while (job && job->claimed) {
        job = job->next;
    }
    return job;
}

void *worker_run(void *queue) {
    Jobs *jobs = queue;
    pthread_mutex_lock(&jobs->lock);
    for (Job *job = NULL; (job = first_unclaimed(jobs)) || !(jobs->stopping || jobs->has_fault);) {
        if (!job) {
            if (!wait_until(&jobs->submitted, &jobs->lock, system_seconds() + CHECK_SECONDS)) {
                check_soundness(jobs);
            }
        } else if (jobs->has_fault) {
            job->claimed = true;
            job->error = jobs->fault;
            queue_end_job(job, JOB_FAILED, &(JobReport){0});
        } else if (jobs->stopping) {
            queue_cancel_job(job);
        } else {
            run_in_turn(jobs, job);
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}
