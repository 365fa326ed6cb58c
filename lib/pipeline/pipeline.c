#include "lib/pipeline/pipeline.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/pipeline/stages.h"

typedef enum { READ, COMPUTE, WRITE, STAGE_COUNT } Stage;

typedef struct {
    StreamState state;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t done[STAGE_COUNT]; // terms, or for WRITE slabs
    double busy[STAGE_COUNT];
    bool failed;
    Error error;
} Stages;

static int64_t steps_of(const Stages *stages, Stage stage) {
    return stages->state.plan.count * (stage == WRITE ? 1 : stages->state.plan.terms);
}

static bool is_ready(const Stages *stages, Stage stage, int64_t index) {
    const int64_t *done = stages->done;
    const int64_t terms = stages->state.plan.terms;
    return stage == READ    ? index - done[COMPUTE] < 2
           : stage == WRITE ? done[COMPUTE] / terms > index
                            : done[READ] > index && index / terms - done[WRITE] < 2;
}

static void run_stage(Stages *stages, Stage stage) {
    static bool (*const WORK[])(StreamState *, int64_t, Error *) = {slab_read, slab_compute,
                                                                    slab_write};
    pthread_mutex_lock(&stages->lock);
    while (!stages->failed && stages->done[stage] < steps_of(stages, stage)) {
        const int64_t index = stages->done[stage];
        if (!is_ready(stages, stage, index)) {
            pthread_cond_wait(&stages->changed, &stages->lock);
            continue;
        }
        pthread_mutex_unlock(&stages->lock);
        Error error;
        const double start = system_seconds();
        const bool ok = WORK[stage](&stages->state, index, &error);
        turn_leave();
        pthread_mutex_lock(&stages->lock);
        stages->busy[stage] += system_seconds() - start;
        stages->done[stage]++;
        if (!ok && !stages->failed) {
            stages->failed = true;
            stages->error = error;
        }
        pthread_cond_broadcast(&stages->changed);
    }
    pthread_mutex_unlock(&stages->lock);
}

static void *run_reader(void *stages) {
    run_stage(stages, READ);
    return NULL;
}

static void *run_writer(void *stages) {
    run_stage(stages, WRITE);
    return NULL;
}

static void run_stages(Stages *stages) {
    stages->done[READ] = stages->state.plan.streamed_bytes ? 0 : steps_of(stages, READ);
    stages->done[WRITE] = stages->state.plan.output_bytes ? 0 : stages->state.plan.count;
    if (steps_of(stages, COMPUTE) == 1) {
        for (Stage stage = READ; stage < STAGE_COUNT; stage++) {
            run_stage(stages, stage);
        }
        return;
    }
    pthread_t threads[2];
    int started = 0;
    pthread_mutex_lock(&stages->lock);
    int number = pthread_create(&threads[0], NULL, run_reader, stages);
    if (number == 0) {
        number = pthread_create(&threads[++started], NULL, run_writer, stages);
    }
    if (number == 0) {
        started++;
    } else {
        stages->failed = true;
        error_set_errno(&stages->error, number, "Cannot start a thread");
    }
    pthread_mutex_unlock(&stages->lock);
    run_stage(stages, COMPUTE);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static bool allocate_slots(const Stages *stages, Stage stage, Buffer *slots[2], int64_t bytes,
                           Error *error) {
    for (int64_t i = 0; bytes > 0 && i < min64(steps_of(stages, stage), 2); i++) {
        slots[i] = buffer_new(stages->state.pipeline->device, bytes, error);
        if (!slots[i]) {
            return false;
        }
        buffer_settle(slots[i]);
    }
    return true;
}

bool pipeline_run(const Pipeline *pipeline, const Stream *stream, Tally *tally, Error *error) {
    Stages stages = {.state = {.pipeline = pipeline, .stream = stream},
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    if (stream->source_count > 0 && box_count(&stream->sources[0].selection.box) == 0) {
        return true;
    }
    bool ok =
        slab_plan(pipeline->device, stream, &stages.state.plan, error) &&
        allocate_slots(&stages, WRITE, stages.state.outputs, stages.state.plan.output_bytes, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        ok = allocate_slots(&stages, READ, stages.state.inputs[which],
                            stages.state.plan.input_bytes[which], error);
    }
    if (ok) {
        turn_leave();
        run_stages(&stages);
    }
    if (stages.failed) {
        *error = stages.error;
    }
    for (int i = 0; i < 2; i++) {
        for (int which = 0; which < MOST_SOURCES; which++) {
            buffer_free(stages.state.inputs[which][i]);
        }
        buffer_free(stages.state.outputs[i]);
    }
    tally_add(tally, (Tally){stages.busy[READ], stages.busy[COMPUTE], stages.busy[WRITE],
                             stages.state.bytes_read});
    return ok && !stages.failed;
}
