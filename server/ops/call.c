#include "server/ops/call.h"

#include "lib/base/system.h"
#include "server/ops/array_params.h"
#include "server/ops/early.h"
#include "server/ops/output.h"
#include "server/params/lists.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
    struct Allocation *next;
    max_align_t memory[];
} Allocation;

void *call_allocate(Call *call, int64_t count, int64_t size, Error *error) {
    Allocation *allocation = allocate(1, (int64_t)sizeof *allocation + count * size, error);
    if (!allocation) {
        return NULL;
    }
    allocation->next = call->allocations;
    call->allocations = allocation;
    return allocation->memory;
}

double *call_read_numbers(Call *call, const cJSON *list, int64_t *count, Error *error) {
    *count = list_length(list);
    double *values = call_allocate(call, *count, sizeof *values, error);
    if (values) {
        list_read(list, values);
    }
    return values;
}

void call_warn(Call *call, const char *format, ...) {
    char sentence[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    for (const cJSON *said = call->report->warnings->child; said; said = said->next) {
        if (strcmp(said->valuestring, sentence) == 0) {
            return;
        }
    }
    cJSON_AddItemToArray(call->report->warnings, cJSON_CreateString(sentence));
}

Monitor call_prelude_monitor(const Call *call) {
    return monitor_part(&call->report->monitor, 0, 0);
}

Monitor call_take_progress(Call *call, double share) {
    const Monitor stage = monitor_part(&call->report->monitor, 0, share);
    call->report->monitor = monitor_part(&call->report->monitor, share, 1);
    return stage;
}

Reader *call_own_file(Call *call, const Reader *file) {
    int index = 0;
    while (call->files[index] != file) {
        index++;
    }
    return call->files[index];
}

bool call_add_scratch(Call *call, DType dtype, const Shape *shape, Error *error) {
    if (call->scratch_count == MOST_INPUTS) {
        return FAIL(error, ERROR_TOO_LARGE, "A job can have at most %d scratch files.",
                    MOST_INPUTS);
    }
    const int index = call->scratch_count;
    call->scratch[index].of = NULL;
    call->scratch[index].writer = writer_open_scratch(call->service->options.scratch_folder, dtype,
                                                      shape, &call->scratch[index].reader, error);
    call->scratch_count += call->scratch[index].writer != NULL;
    return call->scratch_count > index;
}

// After a failure too, a change to a file is the better explanation.
static bool verify_inputs(const Call *call, bool ok, Error *error) {
    for (int i = 0; i < call->file_count && (ok || error->code != ERROR_CANCELLED); i++) {
        if (!stamps_verify(reader_files(call->files[i]), error)) {
            return false;
        }
    }
    return ok;
}

// Leaves the call as it was when it was submitted.
static void end_run(Call *call) {
    outputs_close(call);
    while (call->pinned_count > 0) {
        store_unpin(call->service->store, call->pinned[--call->pinned_count]);
        store_release(call->service->store, call->pinned[call->pinned_count]);
    }
    while (call->scratch_count > 0) {
        writer_close(call->scratch[--call->scratch_count].writer);
        reader_close(call->scratch[call->scratch_count].reader);
    }
    while (call->file_count > 0) {
        reader_close(call->files[--call->file_count]);
    }
    while (call->allocations) {
        Allocation *allocation = call->allocations;
        call->allocations = allocation->next;
        free(allocation);
    }
    call->takes_samples = false;
}

static bool run(void *state, JobReport *report, Error *error) {
    Call *call = state;
    Store *store = call->service->store;
    call->pipeline = call->service->pipeline;
    if (report->is_early) { // the long job's reader and writer go on with theirs
        call->pipeline.up = call->pipeline.down = store_channel(store);
    }
    call->device = call->pipeline.device;
    call->params = report->params;
    call->result = report->result;
    call->report = report;
    const Monitor outer = call->device->monitor;
    call->device->monitor = report->monitor;
    store_set_job_running(store, true);
    bool ok = outputs_check(call, error) && call->op->run(call, error) &&
              early_require(call, !report->must_wait, error) &&
              monitor_step(&report->monitor, 0, error);
    ok = verify_inputs(call, ok, error) && outputs_commit(call, error);
    if (!ok) {
        early_note_failure(call, error);
    }
    end_run(call);
    store_set_job_running(store, report->is_early);
    call->device->monitor = outer;
    return ok;
}

static void release(void *state) {
    Call *call = state;
    outputs_release(call);
    for (int i = 0; i < call->binding_count; i++) {
        promise_release(call->service->store, call->bindings[i]);
    }
    free(call);
}

static bool bind_source(Call *call, const cJSON *source, Error *error) {
    const char *name = array_named_by(source);
    Promise *promise = name ? promise_find(call->service->store, name, error) : NULL;
    if (promise) {
        call->bindings[call->binding_count++] = promise;
    }
    return promise || !name;
}

static bool bind_inputs(Call *call, const cJSON *params, Error *error) {
    const Param *param = NULL;
    for (int i = 0; (param = params_at(&call->op->params, i)); i++) {
        const cJSON *value = json_get(params, param->name);
        bool ok = (param->type != &SOURCE_TYPE && param->type != &ANGLES_TYPE) ||
                  bind_source(call, value, error);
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

bool call_submit(Service *service, const Op *op, const cJSON *given, JobId *id, Error *error) {
    Call *call =
        params_check(&op->params, given, op->name, error) ? allocate(1, sizeof *call, error) : NULL;
    if (!call) {
        return false;
    }
    call->op = op;
    call->service = service;
    cJSON *params = params_complete(&op->params, given);
    pthread_mutex_lock(&service->submitting);
    *id = jobs_new_id(service->jobs);
    bool ok = bind_inputs(call, params, error) && outputs_declare(call, params, id, error);
    if (ok) {
        JobOrder order = {*id, op->name, params, .state = call, .run = run, .release = release};
        early_list_claims(call, &order);
        ok = jobs_submit(service->jobs, &order, error);
    } else {
        release(call);
        cJSON_Delete(params);
    }
    pthread_mutex_unlock(&service->submitting);
    return ok;
}
