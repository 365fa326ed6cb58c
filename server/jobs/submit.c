#include "server/jobs/submit.h"

#include "lib/base/system.h"
#include "lib/format/remote.h"
#include "server/engine/output.h"
#include "server/engine/run.h"
#include "server/jobs/claims.h"
#include "server/params/places.h"
#include "server/params/types.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    Call call; // first, so that the state is also a Call
    Service *service;
    bool reads_files, has_run, has_shared_channels;
} Submission;

// A resolved path is a link only if that leads nowhere, and any job may yet make its target.
static void add_file(void *files, const char *path) {
    struct stat status;
    const bool dangles = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    const bool is_folder = !dangles && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder) {
        cJSON_AddItemToArray(files, cJSON_CreateString(dangles ? EVERY_FILE : path));
    }
}

static bool plan(void *state, JobReport *report, Error *error) {
    Submission *self = state;
    Call *call = &self->call;
    call->heritage = NULL;
    call->tally = (Tally){0};
    call->used = report->params;
    call->result = report->result;
    call->monitor = report->monitor;
    call->announce = report->announce;
    const bool ok = call_plan(call, error);
    report->seconds = plan_seconds(&call->plan);
    for (int i = 0; i < call->plan.file_count; i++) {
        const Stamps *files = reader_files(call->plan.files[i]);
        for (int k = 0; k < files->count; k++) {
            cJSON_AddItemToArray(report->files, cJSON_CreateString(files->items[k].path));
        }
    }
    if (!ok && self->reads_files && call->plan.parser) {
        readers_visit_trail(call->plan.parser, add_file, report->files);
    }
    return ok || store_name_holders(call->engine.store, error);
}

// A channel is busy while its job reads or writes a slab, so no two jobs use one.
static bool open_channels(Submission *self, bool is_short, Error *error) {
    Service *service = self->service;
    Pipeline *pipeline = &self->call.engine.pipeline;
    const ChannelKind kind = is_short ? CHANNEL_NARROW : CHANNEL_WIDE;
    self->has_shared_channels = !atomic_exchange(&service->channels_are_lent, true);
    if (self->has_shared_channels) {
        *pipeline = service->pipeline;
        return true;
    }
    return (pipeline->up = channel_open(pipeline->device, &service->host, kind, error)) &&
           (pipeline->down = channel_open(pipeline->device, &service->host, kind, error));
}

static bool run(void *state, JobReport *report, Error *error) {
    Submission *self = state;
    self->has_run = true;
    store_count_running_jobs(self->service->store, 1);
    return (open_channels(self, report->is_short, error) && call_run(&self->call, error) &&
            outputs_finish(&self->call, report->outputs, error)) ||
           store_name_holders(self->service->store, error);
}

static bool commit(void *state, Error *error) {
    return outputs_commit(state, error);
}

static void close_call(void *state, JobReport *report) {
    Submission *self = state;
    Pipeline *pipeline = &self->call.engine.pipeline;
    report->warnings = call_end(&self->call);
    report->tally = self->call.tally;
    store_count_running_jobs(self->service->store, -self->has_run);
    if (self->has_shared_channels) {
        self->service->channels_are_lent = false;
    } else {
        channel_close(pipeline->up);
        channel_close(pipeline->down);
    }
    *pipeline = (Pipeline){.device = pipeline->device};
    self->has_run = self->has_shared_channels = false;
}

static void release(void *state) {
    Call *call = &((Submission *)state)->call;
    outputs_release(call);
    for (int i = 0; i < call->binding_count; i++) {
        promise_release(call->engine.store, call->bindings[i]);
    }
    free(state);
}

static bool bind_source(Call *call, const cJSON *source, Error *error) {
    const char *name = array_named_by(source);
    Promise *promise = name ? promise_find(call->engine.store, name, error) : NULL;
    if (promise) {
        call->bindings[call->binding_count++] = promise;
    }
    return promise || !name;
}

static bool bind_inputs(Call *call, const cJSON *params, Error *error) {
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&call->op->params, i)); i++) {
        const cJSON *value = json_get(params, param->name);
        const bool is_word =
            value && param->choices && CHOICE_TYPE.check(param, value, &(Error){0});
        bool ok = !takes_a_source(param->type) || is_word || bind_source(call, value, error);
        for (const cJSON *member = value && holds_sources(param->type) ? value->child : NULL;
             ok && member; member = member->next) {
            ok = bind_source(call, member, error);
        }
        if (!ok) {
            return BLAME(error, param->name);
        }
    }
    return true;
}

// A null is the same as leaving a parameter out.
static cJSON *request_of(const cJSON *given) {
    cJSON *request = cJSON_CreateObject();
    JSON_EACH(value, given) {
        if (!cJSON_IsNull(value)) {
            json_set(request, value->string, cJSON_Duplicate(value, true));
        }
    }
    return request;
}

// Release the order if this fails too.
static bool make_order(Service *service, const Op *op, const cJSON *given, JobOrder *order,
                       Error *error) {
    static const JobSteps STEPS = {plan, run, commit, close_call, release};
    Submission *submission = allocate(1, sizeof *submission, error);
    if (!submission) {
        return false;
    }
    const ServiceOptions *options = &service->options;
    order->op = op->name;
    order->params = params_complete(&op->params, given);
    order->request = request_of(given);
    order->steps = &STEPS;
    order->state = submission;
    *submission = (Submission){{op, order->params, order->request, short_text("%s", order->id.text),
                                .own_files = order->own_files,
                                .engine = {options->roots,
                                           options->scratch_folder,
                                           &options->limits,
                                           options->sync_outputs,
                                           &service->host,
                                           service->store,
                                           {.device = service->pipeline.device}}},
                               .service = service};
    if (!bind_inputs(&submission->call, order->params, error) ||
        !outputs_declare(&submission->call, order->params, order->id.text, error)) {
        return false;
    }
    claims_list(op, options->roots, order);
    const cJSON *live = op->live_param ? json_get(order->params, op->live_param) : NULL;
    order->is_live = live && !cJSON_IsFalse(live);
    order->reads_live = op->only_describes || (order->is_live && order->reads->child);
    submission->reads_files = claims_have_a_file(order->reads);
    return true;
}

// The files that the paths lead to, and the jobs that are to make the named inputs.
static cJSON *meaning_of(const JobOrder *order) {
    const Call *call = order->state;
    cJSON *meaning = cJSON_CreateObject();
    json_set(meaning, "reads", cJSON_Duplicate(order->reads, true));
    json_set(meaning, "writes", cJSON_Duplicate(order->writes, true));
    cJSON *makers = cJSON_AddObjectToObject(meaning, "makers");
    for (int i = 0; i < call->binding_count; i++) {
        json_set_text(makers, promise_name(call->bindings[i]), promise_maker(call->bindings[i]));
    }
    return meaning;
}

bool submit_op(Service *service, const Op *op, const cJSON *given, JobId *id, Error *error) {
    if (!params_check(&op->params, given, op->name, error)) {
        return false;
    }
    pthread_mutex_lock(&service->submitting);
    JobOrder order = {.id = *id = jobs_new_id(service->jobs)};
    bool ok = make_order(service, op, given, &order, error) && jobs_have_room(service->jobs, error);
    cJSON *meaning = ok && service->journal ? meaning_of(&order) : NULL;
    if (ok && journal_accept(service->journal, &order, meaning, error)) {
        ok = jobs_add(service->jobs, &order, error);
    } else {
        ok = false;
        job_order_release(&order);
    }
    pthread_mutex_unlock(&service->submitting);
    cJSON_Delete(meaning);
    return ok;
}

static bool check_arrays_come(Store *store, const cJSON *makers, Error *error) {
    JSON_EACH(maker, makers) {
        Promise *promise = promise_find(store, maker->string, error);
        const bool comes = promise && json_is_text(makers, maker->string, promise_maker(promise));
        if (promise) {
            promise_release(store, promise);
        }
        if (!comes) {
            return FAIL(error, ERROR_NO_SUCH_ARRAY,
                        "The array \"%s\" was lost when the daemon restarted. Make or upload it "
                        "again, and send this job again.",
                        maker->string);
        }
    }
    return true;
}

bool resubmit_op(Service *service, const Op *op, const cJSON *entry, JobId id, Error *error) {
    const cJSON *request = json_get(entry, "request");
    const cJSON *meant = json_get(entry, "meaning");
    JobOrder order = {id, .own_files = cJSON_Duplicate(json_get(entry, "own_files"), true),
                      .crashes = (int)json_number(entry, "crashes")};
    bool ok = check_arrays_come(service->store, json_get(meant, "makers"), error) &&
              params_check(&op->params, request, op->name, error) &&
              make_order(service, op, request, &order, error);
    ok = ok && ((cJSON_Compare(order.reads, json_get(meant, "reads"), true) &&
                 cJSON_Compare(order.writes, json_get(meant, "writes"), true)) ||
                FAIL(error, ERROR_FILE_CHANGED,
                     "Since the daemon restarted, the job's paths lead to other files. A data root "
                     "or a link has changed. Send the job again if that is meant."));
    if (!ok) {
        job_order_release(&order);
    }
    return ok && jobs_add(service->jobs, &order, error);
}
