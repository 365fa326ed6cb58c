// Which of the running jobs has the device. Short jobs go first, the cheapest before the others,
// but together they leave the long jobs a quarter of the time. Long jobs share that equally.

#include "server/jobs/queue.h"

#include "lib/base/system.h"

#include <math.h>

#define SHORT_FOR_EACH_LONG 3 // seconds
#define LONGEST_LEAD 1.0      // Short jobs may get so far ahead of their share.
#define SHORTEST_TURN 0.02
#define LONG_TURN 0.1
// A short job leaves its turn at each read. A long job's kernel in each gap would add up to
// seconds.
#define KEPT_SECONDS 0.15

static void account_for_time(Jobs *jobs) {
    Turn *turn = &jobs->turn;
    const double now = system_seconds();
    bool long_waits = false;
    for (int i = 0; i < jobs->attempts; i++) {
        long_waits = long_waits ||
                     (job_is_patient(jobs->attempted[i]) && jobs->attempted[i]->attempt.wants_turn);
    }
    const double passed = now - turn->counted;
    if (turn->holder && job_is_patient(turn->holder)) {
        turn->holder->attempt.served += passed;
        turn->lead_of_short = fmax(turn->lead_of_short - SHORT_FOR_EACH_LONG * passed, 0);
    } else {
        turn->lead_of_short = long_waits ? turn->lead_of_short + passed : 0;
    }
    turn->counted = now;
}

// Lower goes first. A job that is to stop needs the turn only to clean up.
static int rank_of(const Job *job) {
    const bool short_leads = job->jobs->turn.lead_of_short > LONGEST_LEAD;
    return job->cancel_asked || job->attempt.is_put_back ? 0
           : job_is_patient(job) == short_leads          ? 1
                                                         : 2;
}

static double standing_of(const Job *job) {
    const bool holds = job == job->jobs->turn.holder;
    return job_is_patient(job) ? job->attempt.served - holds * LONG_TURN
                               : job->seconds / (1 + holds);
}

// Of the jobs that want the turn or have it.
static const Job *first_in_line(const Jobs *jobs) {
    const Job *first = NULL;
    for (int i = 0; i < jobs->attempts; i++) {
        const Job *job = jobs->attempted[i];
        if ((job->attempt.wants_turn || job == jobs->turn.holder) &&
            (!first || rank_of(job) < rank_of(first) ||
             (rank_of(job) == rank_of(first) && standing_of(job) < standing_of(first)))) {
            first = job;
        }
    }
    return first;
}

static bool may_take(const Job *job) {
    const Turn *turn = &job->jobs->turn;
    const Job *first = first_in_line(job->jobs);
    return !turn->holder && (!first || first == job) &&
           (rank_of(job) < 2 || !job_is_patient(job) || turn->counted >= turn->kept_until);
}

void turns_take(void *context) {
    Job *job = context;
    Jobs *jobs = job->jobs;
    Turn *turn = &jobs->turn;
    Attempt *attempt = &job->attempt;
    pthread_mutex_lock(&jobs->lock);
    account_for_time(jobs);
    attempt->wants_turn = attempt->has_had_turn = true;
    attempt->wanted_since = turn->counted;
    attempt->served = fmax(attempt->served, turn->least_served - LONG_TURN);
    for (turn->wanted++; !may_take(job); account_for_time(jobs)) {
        const bool is_kept = !turn->holder && turn->kept_until > turn->counted;
        wait_until(&turn->changed, &jobs->lock,
                   is_kept ? turn->kept_until : turn->counted + LONG_TURN);
    }
    turn->wanted--;
    attempt->wants_turn = false;
    attempt->waited += turn->counted - attempt->wanted_since;
    attempt->last_sign = turn->taken = turn->counted;
    turn->least_served =
        job_is_patient(job) ? fmax(turn->least_served, attempt->served) : turn->least_served;
    turn->stalls_at = turn->counted + jobs->options.stall_seconds;
    turn->holder = job;
    pthread_mutex_unlock(&jobs->lock);
}

void turns_leave(void *context) {
    const Job *job = context;
    Turn *turn = &job->jobs->turn;
    pthread_mutex_lock(&job->jobs->lock);
    account_for_time(job->jobs);
    turn->holder = NULL;
    turn->stalls_at = INFINITY;
    turn->kept_until = job->is_long || !job->is_attempted ? 0 : turn->counted + KEPT_SECONDS;
    pthread_cond_broadcast(&turn->changed);
    pthread_mutex_unlock(&job->jobs->lock);
}

bool turns_is_up(void *context) {
    const Job *job = context;
    Jobs *jobs = job->jobs;
    const double now = system_seconds();
    jobs->turn.stalls_at = now + jobs->options.stall_seconds;
    if (jobs->turn.wanted == 0) {
        return false;
    }
    pthread_mutex_lock(&jobs->lock);
    account_for_time(jobs);
    const bool is_up = now - jobs->turn.taken > SHORTEST_TURN && first_in_line(jobs) != job;
    pthread_mutex_unlock(&jobs->lock);
    return is_up;
}
