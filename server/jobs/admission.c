// Which jobs run at once.
//
// A job begins as a short one, and makes its plan. If the plan says that it is long, or if it does
// not end soon, it needs a place among the long jobs. Without one it is put back in the queue.

#include "server/jobs/queue.h"

#include "lib/base/system.h"
#include "server/common/log.h"
#include "server/jobs/claims.h"

#include <math.h>

#define SHORT_SECONDS 1.0
#define MOST_SHORT 4
// Many equal jobs would all end late if they shared the device. But a job that is far shorter or
// longer than those that run gets a place of its own.
#define MOST_LONG 8
#define MOST_ALIKE 4
#define ALIKE_RATIO 8
#define POLL_SECONDS 0.05
#define LONGEST_SILENCE                                                                            \
    10 // Nobody waits for the memory of a job that is stuck for so many seconds.

static double age_of(const Job *job) {
    const Attempt *attempt = &job->attempt;
    return (attempt->wants_turn ? attempt->wanted_since : system_seconds()) - attempt->began -
           attempt->waited;
}

// Whether an attempt other than the job's own takes up a place.
static bool is_rival(const Job *other, const Job *job) {
    return other != job && !other->is_ending && !other->attempt.is_put_back;
}

// Jobs that ran in a crash run one at a time, so that a second crash fails only its cause.
static bool are_suspects(const Job *a, const Job *b) {
    return a->order.crashes > 0 && b->order.crashes > 0;
}

static bool has_long_place(const Job *job) {
    int all = 0;
    int alike = 0;
    for (int i = 0; i < job->jobs->attempts; i++) {
        const Job *other = job->jobs->attempted[i];
        if (is_rival(other, job) && other->is_long &&
            other->attempt.is_live == job->order.is_live) {
            const double ratio = fmax(other->seconds, age_of(other)) / job->seconds;
            all += are_suspects(job, other) && !job->order.is_live ? MOST_LONG : 1;
            alike += ratio < ALIKE_RATIO && other->seconds * ALIKE_RATIO > job->seconds;
        }
    }
    return all < MOST_LONG && (alike < MOST_ALIKE || job->order.is_live);
}

// A job that lacked memory has the short places to itself.
static int short_places_taken(const Job *job) {
    int taken = 0;
    for (int i = 0; i < job->jobs->attempts; i++) {
        const Job *other = job->jobs->attempted[i];
        if (is_rival(other, job) && !other->is_long) {
            const bool excludes =
                job->lacked_memory || other->lacked_memory || are_suspects(job, other);
            taken += excludes ? MOST_SHORT : 1;
        }
    }
    return taken;
}

static void become_long(Job *job, double seconds) {
    job->seconds = fmax(job->seconds, seconds);
    job->is_long = true;
    if (!job->attempt.is_committing && !has_long_place(job)) {
        job->attempt.is_put_back = true;
    }
}

// A live job's file can be followed once that job has begun to write it. A job that follows a file
// waits for it, and so lets a live writer pass.
static bool meet_live(const Job *earlier, const Job *job) {
    return earlier->order.is_live && !claims_overlap(earlier->order.writes, job->order.writes) &&
           (claims_overlap(earlier->order.writes, job->order.reads)
                ? job->order.reads_live && !earlier->order.reads_live && earlier->attempt.status
                : job->order.is_live);
}

// Links can lead an earlier job to any file, and show only when that job has planned.
static const Job *find_blocker(const Job *job) {
    const bool writes_a_file = claims_have_a_file(job->order.writes);
    const Job *blocker = NULL;
    for (const Job *earlier = job->jobs->first; earlier != job; earlier = earlier->next) {
        if (!job_is_over(earlier) &&
            ((writes_a_file && !earlier->knows_files) ||
             (claims_conflict(&earlier->order, &job->order) && !meet_live(earlier, job)))) {
            blocker = earlier;
        }
    }
    return blocker;
}

void admission_unblock(const Job *job) {
    for (Job *other = job->jobs->first; other; other = other->next) {
        other->blocker = other->blocker == job ? NULL : other->blocker;
    }
}

void admission_dispatch(Jobs *jobs) {
    for (int i = 0; i < jobs->attempts; i++) {
        if (!jobs->attempted[i]->is_long && age_of(jobs->attempted[i]) > SHORT_SECONDS) {
            become_long(jobs->attempted[i], SHORT_SECONDS);
        }
    }
    bool may_begin =
        jobs->has_begun && !jobs->is_halting && system_seconds() > jobs->room_is_kept_until;
    for (Job *job = jobs->first; may_begin && job && jobs->attempts < MOST_ATTEMPTS;
         job = job->next) {
        if (job->is_ending || job->is_attempted || job->blocker ||
            (job->is_long ? !has_long_place(job)
                          : !job->lacked_memory && short_places_taken(job) >= MOST_SHORT)) {
            continue;
        }
        job->is_in_order = job->is_in_order || !(job->blocker = find_blocker(job));
        if (job->is_in_order) {
            may_begin = (!job->lacked_memory || short_places_taken(job) == 0) && attempt_begin(job);
        }
    }
}

// Adds the files that links have led to, and tells whether an earlier job may change them.
static bool claim_files(Job *job, const cJSON *files) {
    bool is_stale = false;
    cJSON *more = cJSON_CreateArray();
    JSON_EACH(file, files) {
        is_stale = is_stale || claims_touch(job->attempt.missed, file->valuestring);
        if (!file->valuestring[0] || !claims_touch(job->order.reads, file->valuestring)) {
            cJSON_AddItemToArray(more, cJSON_Duplicate(file, false));
        }
    }
    for (const Job *earlier = job->jobs->first; more->child && earlier != job;
         earlier = earlier->next) {
        is_stale =
            is_stale || (!job_has_ended(earlier) && claims_overlap(earlier->order.writes, more));
    }
    while (more->child) {
        cJSON_AddItemToArray(job->order.reads, cJSON_DetachItemViaPointer(more, more->child));
    }
    cJSON_Delete(more);
    return is_stale;
}

bool admission_judge_plan(Job *job, const JobReport *report, bool is_sound) {
    job->attempt.is_planned = true;
    if (claim_files(job, report->files)) {
        job->is_in_order = false;
        job->attempt.is_put_back = true;
    } else if (is_sound) {
        job->knows_files = true;
        job->seconds = fmax(job->seconds, report->seconds);
        if (!job->is_long && report->seconds > SHORT_SECONDS) {
            become_long(job, report->seconds);
        }
        admission_unblock(job);
        admission_dispatch(job->jobs);
    }
    return !job->attempt.is_put_back;
}

// A live job holds nothing until it has used the device.
static bool can_give_way(const Job *job) {
    const Attempt *attempt = &job->attempt;
    return (attempt->has_had_turn || !attempt->is_live) &&
           (attempt->wants_turn || system_seconds() < attempt->last_sign + LONGEST_SILENCE);
}

bool admission_retries(Job *job) {
    const Jobs *jobs = job->jobs;
    if (job->error.is_lasting || (!job->attempt.is_crowded && jobs->attempts == 1)) {
        return false;
    }
    for (int i = 0; i < jobs->attempts; i++) {
        const Job *other = jobs->attempted[i];
        // A job that only reads so far may hold host memory and scratch space.
        const bool may_hold = other->attempt.has_had_turn || can_give_way(other);
        job->blocker = other != job && other->is_long && may_hold ? other : job->blocker;
    }
    // A job that waits for nobody is tried once more, without short jobs beside it.
    const bool retries = job->blocker || !job->is_tried_alone;
    job->is_tried_alone = !job->blocker;
    job->lacked_memory = true;
    return retries;
}

// Gives the job itself if it has no junior that can give way.
static Job *youngest_after(const Job *job) {
    Job *const *other = job->jobs->attempted + job->jobs->attempts - 1;
    while (*other != job && !can_give_way(*other)) {
        other--;
    }
    return *other;
}

// A short job is waited for. A long one is put back, and loses what it has done.
bool admission_make_room(void *context) {
    Job *job = context;
    Jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    Job *youngest = youngest_after(job);
    const bool was_crowded = atomic_exchange(&job->attempt.is_crowded, jobs->attempts > 1);
    const bool waits =
        youngest != job && !job->cancel_asked && !jobs->is_halting && !job->attempt.is_put_back;
    if (waits && youngest->is_long && !youngest->attempt.is_committing &&
        !youngest->attempt.is_put_back) {
        log_line("job %s %s gives its memory to job %s", youngest->order.id.text,
                 youngest->order.op, job->order.id.text);
        youngest->attempt.is_put_back = true;
        youngest->blocker = job;
    }
    job->attempt.last_sign = system_seconds();
    if (waits) { // No new job may take the room meanwhile.
        jobs->room_is_kept_until = system_seconds() + 2 * POLL_SECONDS;
        wait_until(&jobs->ended, &jobs->lock, system_seconds() + POLL_SECONDS);
    }
    const bool has_changed = was_crowded && jobs->attempts == 1;
    pthread_mutex_unlock(&jobs->lock);
    return waits || has_changed;
}

Seniors admission_seniors(void *context) {
    const Job *job = context;
    Jobs *jobs = job->jobs;
    Seniors seniors = SENIORS_NONE;
    pthread_mutex_lock(&jobs->lock);
    for (int i = 0; jobs->attempted[i] != job && seniors != SENIORS_LONG; i++) {
        const Job *other = jobs->attempted[i];
        seniors = !other->attempt.has_had_turn ? seniors
                  : other->is_long             ? SENIORS_LONG
                                               : SENIORS_SHORT;
    }
    pthread_mutex_unlock(&jobs->lock);
    return seniors;
}
