#include "server/jobs/submit.h"

#include "lib/base/system.h"
#include "server/engine/output.h"
#include "server/engine/run.h"
#include "server/jobs/early.h"
#include "server/params/places.h"

#include <stdlib.h>

typedef struct {
    Call call;
    Service *service;
} Submission;

static bool run(void *state, JobReport *report, Error *error) {
    Call *call = &((Submission *)state)->call;
    const Service *service = ((Submission *)state)->service;
    Device *device = service->pipeline.device;
    call->engine.pipeline = service->pipeline;
    if (report->is_early) { // The long job's reader and writer go on with their own channels.
        call->engine.pipeline.up = call->engine.pipeline.down = store_channel(service->store);
    }
    call->is_early = report->is_early;
    call->is_long = false;
    call->heritage = NULL;
    call->tally = (Tally){0};
    call->used = report->params;
    call->result = report->result;
    const Monitor outer = device->monitor;
    device->monitor = call->monitor = report->monitor;
    store_set_job_running(service->store, true);

    bool ok = call_plan(call, error);
    report->must_wait = ok && call->is_early && early_job_must_wait(service->jobs, call, NULL);
    ok = ok &&
         (!report->must_wait || FAIL(error, ERROR_CANCELLED, "The job must wait its turn.")) &&
         call_run(call, error);
    report->must_wait = !ok && call->is_early && early_job_must_wait(service->jobs, call, error);
    report->warnings = call_end(call);
    report->tally = call->tally;

    store_set_job_running(service->store, report->is_early);
    device->monitor = outer;
    return ok;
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
        const bool is_none =
            param->type == &SHIFTS_TYPE && json_is_text(params, param->name, "none");
        bool ok = !takes_a_source(param->type) || is_none || bind_source(call, value, error);
        for (const cJSON *member = value && param->type == &NAMED_SOURCES_TYPE ? value->child
                                                                               : NULL;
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

bool submit_op(Service *service, const Op *op, const cJSON *given, JobId *id, Error *error) {
    Submission *submission = params_check(&op->params, given, op->name, error)
                                 ? allocate(1, sizeof *submission, error)
                                 : NULL;
    if (!submission) {
        return false;
    }
    const ServiceOptions *options = &service->options;
    cJSON *params = params_complete(&op->params, given);
    Call *call = &submission->call;
    submission->service = service;
    cJSON *request = request_of(given);
    *call = (Call){op, params, request,
                   .engine = {options->roots, options->scratch_folder, &options->limits,
                              options->sync_outputs, service->host.limit, .store = service->store}};
    pthread_mutex_lock(&service->submitting);
    *id = jobs_new_id(service->jobs);
    call->id = short_text("%s", id->text);
    bool ok = bind_inputs(call, params, error) && outputs_declare(call, params, id->text, error);
    if (ok) {
        JobOrder order = {*id,        op->name,          params, request, .state = submission,
                          .run = run, .release = release};
        early_list_claims(op, options->roots, &order);
        ok = jobs_submit(service->jobs, &order, error);
    } else {
        release(submission);
        cJSON_Delete(params);
        cJSON_Delete(request);
    }
    pthread_mutex_unlock(&service->submitting);
    return ok;
}
