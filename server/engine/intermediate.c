#include "server/engine/intermediate.h"

bool intermediate_allocate_on_disk(Call *call, Intermediate *intermediate, Error *error) {
    return (intermediate->writer =
                writer_open_scratch(call->engine.scratch_folder, intermediate->dtype,
                                    &intermediate->shape, &intermediate->reader, error));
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
    writer_close(intermediate->writer);
    reader_close(intermediate->reader);
    *intermediate = (Intermediate){intermediate->dtype, .shape = intermediate->shape};
}
