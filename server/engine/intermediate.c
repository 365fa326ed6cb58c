#include "server/engine/intermediate.h"
#include "lib/base/turn.h"

#include <pthread.h>

static _Atomic int scratch_files; // of all jobs

// Jobs reserve their room one at a time, or two could each take half of it and both fail. Tells
// whether other jobs held some.
static bool try_scratch(Call *call, Intermediate *intermediate, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const bool is_shared = scratch_files > call->scratch_files;
    intermediate->writer = writer_open_scratch(call->engine.scratch_folder, intermediate->dtype,
                                               &intermediate->shape, &intermediate->reader, error);
    const int files = intermediate->writer != NULL;
    call->scratch_files += files;
    scratch_files += files;
    pthread_mutex_unlock(&lock);
    return is_shared;
}

// Jobs share the scratch disk as they share memory.
bool intermediate_allocate_on_disk(Call *call, Intermediate *intermediate, Error *error) {
    while (try_scratch(call, intermediate, error) && !intermediate->writer &&
           error->code == ERROR_DISK_FULL) {
        if (!turn_make_room(NULL)) {
            return FAIL(error, ERROR_OUT_OF_MEMORY, "Other jobs hold the scratch space.");
        }
        if (!turn_go_on(error)) {
            return false;
        }
    }
    return intermediate->writer != NULL;
}

bool intermediate_allocate(Call *call, Intermediate *intermediate, Error *error) {
    const Shape held = intermediate->array    ? array_tensor(intermediate->array).layout.shape
                       : intermediate->reader ? reader_info(intermediate->reader)->shape
                                              : (Shape){0};
    if (shape_equal(&held, &intermediate->shape)) {
        return true;
    }
    intermediate_free(call, intermediate);
    return shape_check(&intermediate->shape, error) &&
           ((intermediate->array = store_create_temporary(call->engine.store, intermediate->dtype,
                                                          &intermediate->shape)) ||
            intermediate_allocate_on_disk(call, intermediate, error));
}

Sink intermediate_sink(const Intermediate *intermediate) {
    const Tensor memory = intermediate->array ? array_tensor(intermediate->array) : (Tensor){0};
    return (Sink){memory.buffer, memory.host, .writer = intermediate->writer};
}

void intermediate_free(Call *call, Intermediate *intermediate) {
    if (!intermediate) {
        return;
    }
    if (intermediate->array) {
        store_unpin(call->engine.store, intermediate->array);
        store_release(call->engine.store, intermediate->array);
    }
    const int files = intermediate->writer != NULL;
    writer_close(intermediate->writer);
    reader_close(intermediate->reader);
    call->scratch_files -= files;
    scratch_files -= files;
    *intermediate = (Intermediate){intermediate->dtype, .shape = intermediate->shape};
}
