// The job looks at its scan again and again until that has ended. Then it plans anew, as for any
// scan, and finds the frames in memory. So its volume is the one that a later job would make.

#include "server/ops/tomography/follow.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/format/remote.h"
#include "server/engine/step.h"
#include "server/ops/tomography/follow_steps.h"

#include <inttypes.h>
#include <math.h>

#define USUAL_IDLE_SECONDS 60
#define SHORTEST_PAUSE 0.01 // between looks
#define IDLE_PAUSE 0.05
// A writer may add flats after the planned views, or open its file again to add the angles.
#define SECONDS_TO_CLOSE 1.0
#define SECONDS_FOR_ANGLES 3.0
#define SHARE_OF_PROGRESS 0.8

static const Param FOLLOW_MEMBERS[] = {
    {"preview", &TEXT_TYPE,
     .help = "The name of an array (3, n, n) that shows three orthogonal slices while views come."},
    {"idle_s", &NUMBER_TYPE, .least = 0.01, .most = 1e7,
     .help = "The scan has ended when its files have not changed for so long. Default: 60."},
    {0},
};
static const ParamSet FOLLOW_SET = {{FOLLOW_MEMBERS}};

static bool check_follow(const Param *param, const cJSON *value, Error *error) {
    const char *preview = json_text(value, "preview");
    return cJSON_IsObject(value)
               ? params_check(&FOLLOW_SET, value, param->name, error) &&
                     (!preview || array_name_check(preview, error) || BLAME(error, param->name))
               : cJSON_IsBool(value) ||
                     refuse_value(param, value, "true, false or {\"preview\", \"idle_s\"}", error);
}

static cJSON *follow_schema(const Param *param) {
    return ANY_OF(BOOLEAN_TYPE.schema(param), params_schema(&FOLLOW_SET));
}

static const ParamType FOLLOW_TYPE = {"follow", check_follow, follow_schema};

const Param FOLLOW_PARAM[] = {
    {"follow", &FOLLOW_TYPE,
     .help = "Read a scan while it is written, and reconstruct it when it ends: true, or "
             "{\"preview\": NAME, \"idle_s\": 60}."},
    {0},
};

static void announce(const Call *call, const Following *self, const Error *hindrance) {
    cJSON *status = cJSON_CreateObject();
    json_set_integer(status, "frames", self->progress.stored);
    json_set_integer(status, "views", self->progress.views);
    json_set_number(status, "planned",
                    self->progress.planned_views ? (double)self->progress.planned_views : NAN);
    json_set_integer(status, "previewed", self->slices.views.start + self->slices.views.count);
    json_set_number(status, "center", self->center);
    json_set_text(status, "waiting", hindrance ? hindrance->message : NULL);
    call->announce(call->monitor.context, status);
}

// What a file that is only partly written can cause.
static bool may_pass(const Error *error) {
    static const ErrorCode CODES[] = {
        ERROR_NO_SUCH_FILE, ERROR_NO_SUCH_DATASET,   ERROR_UNREADABLE_FILE,
        ERROR_FILE_CHANGED, ERROR_SHAPE_MISMATCH,    ERROR_AMBIGUOUS_SCAN,
        ERROR_NO_SIGNAL,    ERROR_AMBIGUOUS_DATASET, ERROR_IO};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(CODES); i++) {
        found = found || error->code == CODES[i];
    }
    return found;
}

typedef struct {
    Following following;
    double idle_seconds;
    uint64_t trail;
    double changed;     // when a file last did
    double next_search; // in half turns
    bool has_looked;    // The last look has succeeded.
    Error hindrance;    // otherwise
} Watch;

static bool show(Call *call, Following *self, Error *error) {
    const bool ok = !self->has_changed ||
                    followed_publish(call, &self->slices.shown, self->preview, error) ||
                    BLAME(error, "follow");
    self->has_changed = false;
    return ok;
}

// Fails only for good.
static bool look(Call *call, Watch *watch, Error *error) {
    Following *self = &watch->following;
    const uint64_t before = watch->trail;
    self->has_progress = false;
    watch->has_looked = step_run(call, &LOOK_STEP, self, &watch->trail, &watch->hindrance);
    watch->changed = watch->trail == before ? watch->changed : system_seconds();
    if (!watch->has_looked && !may_pass(&watch->hindrance)) {
        *error = watch->hindrance;
        return false;
    }
    self->has_changed = self->has_changed && watch->has_looked;
    if (!show(call, self, error)) {
        return false;
    }
    announce(call, self, watch->has_looked ? NULL : &watch->hindrance);
    return true;
}

// The axis is looked for after each half turn, until it is found.
static bool is_time_to_search(Watch *watch) {
    const Following *self = &watch->following;
    const bool is_time = watch->has_looked && self->needs_axis && isnan(self->center) &&
                         self->travelled > watch->next_search - 1e-3;
    watch->next_search = is_time ? floor(self->travelled + 1e-3) + 1 : watch->next_search;
    return is_time;
}

static bool has_ended(Call *call, const Watch *watch) {
    const ScanProgress *progress = &watch->following.progress;
    const double quiet = system_seconds() - watch->changed;
    if (!watch->following.has_progress || progress->stored == 0) {
        return false;
    }
    const bool is_whole = progress->has_flats || !progress->is_folder;
    if (progress->is_folder && call->followed->may_grow) { // The next look takes the last file too.
        call->followed->may_grow = !(scan_is_complete(progress, 1) && is_whole);
        return false;
    }
    return progress->is_growing
               ? !progress->is_folder && scan_is_complete(progress, 0) && progress->has_angles &&
                     progress->has_flats && quiet > SECONDS_TO_CLOSE
               : progress->is_folder || progress->has_angles || quiet > SECONDS_FOR_ANGLES;
}

// The writer may have died, so what the user gave is checked like what a file states.
static bool end_in_silence(Call *call, Watch *watch, Error *error) {
    Followed *followed = call->followed;
    const ScanProgress *progress = &watch->following.progress;
    if (progress->is_folder || !watch->following.has_progress) {
        followed->may_grow = false;
        if (!look(call, watch, error)) {
            return false;
        }
        // The last file may never have been finished.
        followed->may_grow = !watch->following.has_progress;
        if (followed->may_grow && !look(call, watch, error)) {
            return false;
        }
    }
    if (!watch->following.has_progress || progress->views == 0) {
        error_set(error, watch->hindrance.code,
                  watch->hindrance.field[0] ? watch->hindrance.field : "input",
                  "Nothing came for %g s (\"idle_s\"). %s", watch->idle_seconds,
                  watch->hindrance.message);
        return false;
    }
    if (!progress->has_angles && progress->is_growing && !progress->is_folder) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                       "Nothing came for %g s after %" PRId64
                       " views, and the file is neither closed "
                       "nor has angles. Give \"angles\" for the planned views, with a \"count\".",
                       watch->idle_seconds, progress->views);
    }
    followed->is_doubtful = !scan_is_complete(progress, 0);
    if (followed->is_doubtful) {
        CALL_WARN(call,
                  "Nothing came for %g s, so the scan was taken to end after %" PRId64 " views%s.",
                  watch->idle_seconds, progress->views,
                  progress->planned_views ? short_text(" of %" PRId64, progress->planned_views).text
                                          : "");
    }
    return true;
}

static bool watch_scan(Call *call, Watch *watch, const Monitor *monitor, Error *error) {
    Following *self = &watch->following;
    const ScanProgress *progress = &self->progress;
    for (;;) {
        const double start = system_seconds();
        if (!look(call, watch, error)) {
            return false;
        }
        if (is_time_to_search(watch)) {
            if (!step_run(call, &AXIS_STEP, self, NULL, error) && !may_pass(error)) {
                return false;
            }
            continue;
        }
        if (has_ended(call, watch)) {
            return true;
        }
        const double now = system_seconds();
        if (now - watch->changed > watch->idle_seconds) {
            return end_in_silence(call, watch, error);
        }
        // Looks that find nothing new take at most a third of the time.
        const double pause =
            watch->changed > start
                ? SHORTEST_PAUSE
                : fmax(2 * (now - start), now - watch->changed > 1 ? IDLE_PAUSE : SHORTEST_PAUSE);
        const double done = progress->planned_views
                                ? fmin((double)progress->views / (double)progress->planned_views, 1)
                                : 0;
        if (!monitor_step(monitor, done, error) || !turn_sleep_until(monitor, now + pause, error)) {
            return false;
        }
    }
}

static bool follow(void *state, Pass *pass, Error *error) {
    Call *call = state;
    const cJSON *given = json_get(call->params, "follow");
    Watch watch = {{json_text(given, "preview"), .center = NAN},
                   param_number(given, "idle_s", USUAL_IDLE_SECONDS),
                   .changed = system_seconds(),
                   .next_search = 1};
    const ScanProgress *progress = &watch.following.progress;
    const Monitor monitor = call_take_progress(call, SHARE_OF_PROGRESS);
    const bool ok = watch_scan(call, &watch, &monitor, error);
    orthoslices_release(&watch.following.slices);
    Followed *followed = call->followed;
    const bool is_cut = progress->is_growing || followed->is_doubtful;
    followed->cut = is_cut ? (ScanCut){progress->frames, progress->planned_views} : (ScanCut){0};
    if (progress->is_growing && !progress->is_folder && !followed->is_doubtful) {
        CALL_WARN(call, "The planned views were there before the writer closed the file. Flats "
                        "that it adds later were not used.");
    }
    call->announce(call->monitor.context, NULL);
    return pass->replans = followed->has_ended = ok;
}

bool must_follow(const Call *call) {
    const cJSON *given = json_get(call->params, "follow");
    return given && !cJSON_IsFalse(given) && !(call->followed && call->followed->has_ended);
}

bool plan_following(Call *call, Error *error) {
    if (!json_text(json_get(call->params, "input"), "file")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "follow",
                       "Only a file or a folder can be followed, and not a named array.");
    }
    if (json_get(call->params, "views_per_volume")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "follow",
                       "A time series cannot be followed. Follow the scan without "
                       "\"views_per_volume\" to watch it, and make the series afterwards.");
    }
    if (!(call->followed = allocate(1, sizeof *call->followed, error))) {
        return false;
    }
    call->followed->may_grow = true;
    return plan_add_step(&call->plan, follow, call, error);
}

bool read_followed_spec(Call *call, ScanPurpose purpose, ScanSpec *spec, Error *error) {
    const Followed *followed = call->followed;
    const char *path = json_text(json_get(call->params, "input"), "file");
    if ((followed && followed->may_grow &&
         !readers_allow_growth(call->plan.parser, path, 0, error)) ||
        !read_scan_spec(call, purpose, spec, error)) {
        return false;
    }
    if (followed) {
        scan_apply_cut(&call->plan, spec, followed->cut);
        spec->angles_are_recalled |= followed->is_doubtful && spec->angles.kind != ANGLES_NOT_GIVEN;
    }
    return true;
}
