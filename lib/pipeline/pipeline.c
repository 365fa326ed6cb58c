#include "lib/pipeline/pipeline.h"

#include "lib/base/system.h"
#include "lib/pipeline/stages.h"

#define PAUSE_SECONDS 0.02 // between offers, while the device waits for a file

typedef enum { READ, COMPUTE, WRITE, STAGE_COUNT } Stage;

typedef struct {
    Course course;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t done[STAGE_COUNT]; // slabs
    double busy[STAGE_COUNT];
    bool failed;
    Error error;
} Flow;

static bool is_ready(const Flow *flow, Stage stage, int64_t index) {
    return (stage == READ || flow->done[stage - 1] > index) &&
           (stage == WRITE || index - flow->done[stage + 1] < 2);
}

// With the lock. The device's thread is free for other work meanwhile.
static void await_change(Flow *flow, Stage stage) {
    if (stage != COMPUTE) {
        pthread_cond_wait(&flow->changed, &flow->lock);
    } else if (!wait_until(&flow->changed, &flow->lock, system_seconds() + PAUSE_SECONDS)) {
        pthread_mutex_unlock(&flow->lock);
        Error unused; // the stage that is at work learns of a stop itself
        monitor_pause(&flow->course.stream->monitor, 0, PAUSE_BETWEEN_SLABS, &unused);
        pthread_mutex_lock(&flow->lock);
    }
}

static void run_stage(Flow *flow, Stage stage) {
    static bool (*const WORK[])(Course *, int64_t, Error *) = {slab_read, slab_compute, slab_write};
    pthread_mutex_lock(&flow->lock);
    while (!flow->failed && flow->done[stage] < flow->course.plan.count) {
        const int64_t index = flow->done[stage];
        if (!is_ready(flow, stage, index)) {
            await_change(flow, stage);
            continue;
        }
        pthread_mutex_unlock(&flow->lock);
        Error error;
        const double start = system_seconds();
        const bool ok = WORK[stage](&flow->course, index, &error);
        pthread_mutex_lock(&flow->lock);
        flow->busy[stage] += system_seconds() - start;
        flow->done[stage]++;
        if (!ok && !flow->failed) {
            flow->failed = true;
            flow->error = error;
        }
        pthread_cond_broadcast(&flow->changed);
    }
    pthread_mutex_unlock(&flow->lock);
}

static void *run_reader(void *flow) {
    run_stage(flow, READ);
    return NULL;
}

static void *run_writer(void *flow) {
    run_stage(flow, WRITE);
    return NULL;
}

static void run_stages(Flow *flow) {
    flow->done[READ] = flow->course.plan.streamed_bytes ? 0 : flow->course.plan.count;
    flow->done[WRITE] = flow->course.plan.output_bytes ? 0 : flow->course.plan.count;
    if (flow->course.plan.count == 1) {
        for (Stage stage = READ; stage < STAGE_COUNT; stage++) {
            run_stage(flow, stage);
        }
        return;
    }
    pthread_t threads[2];
    int started = 0;
    pthread_mutex_lock(&flow->lock);
    int number = pthread_create(&threads[0], NULL, run_reader, flow);
    if (number == 0) {
        number = pthread_create(&threads[++started], NULL, run_writer, flow);
    }
    if (number == 0) {
        started++;
    } else {
        flow->failed = true;
        error_set_errno(&flow->error, number, "Cannot start a thread");
    }
    pthread_mutex_unlock(&flow->lock);
    run_stage(flow, COMPUTE);
    pthread_mutex_lock(&flow->lock);
    while (!flow->failed && flow->done[WRITE] < flow->course.plan.count) {
        await_change(flow, COMPUTE);
    }
    pthread_mutex_unlock(&flow->lock);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static bool allocate_slots(const Flow *flow, Buffer *slots[2], int64_t bytes, Error *error) {
    for (int64_t i = 0; bytes > 0 && i < min64(flow->course.plan.count, 2); i++) {
        slots[i] = buffer_new(flow->course.pipeline->device, bytes, error);
        if (!slots[i]) {
            return false;
        }
        buffer_settle(slots[i]);
    }
    return true;
}

bool pipeline_run(const Pipeline *pipeline, const Stream *stream, Tally *tally, Error *error) {
    Flow flow = {.course = {.pipeline = pipeline, .stream = stream},
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER};
    if (stream->source_count > 0 && box_count(&stream->sources[0].selection.box) == 0) {
        return true;
    }
    bool ok = slab_plan(pipeline->device, stream, &flow.course.plan, error) &&
              allocate_slots(&flow, flow.course.outputs, flow.course.plan.output_bytes, error);
    for (int which = 0; ok && which < stream->source_count; which++) {
        ok = allocate_slots(&flow, flow.course.inputs[which], flow.course.plan.input_bytes[which],
                            error);
    }
    if (ok) {
        run_stages(&flow);
    }
    if (flow.failed) {
        *error = flow.error;
    }
    for (int i = 0; i < 2; i++) {
        for (int which = 0; which < MOST_SOURCES; which++) {
            buffer_free(flow.course.inputs[which][i]);
        }
        buffer_free(flow.course.outputs[i]);
    }
    tally_add(tally, (Tally){flow.busy[READ], flow.busy[COMPUTE], flow.busy[WRITE],
                             flow.course.bytes_read});
    return ok && !flow.failed;
}
