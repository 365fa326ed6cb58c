#include "server/ops/holding.h"

bool holding_create(Call *call, const char *field, DType dtype, const Shape *shape,
                    Holding *holding, Error *error) {
    if (!shape_check(shape, error)) {
        return false;
    }
    *holding = (Holding){.input = {field, dtype, *shape, .selection = selection_all(shape)}};
    Array *array = store_create_temporary(call->service->store, dtype, shape);
    if (array) {
        call->pinned[call->pinned_count++] = holding->input.array = array;
        holding->sink = (Sink){array_tensor(array).buffer, .host = array_tensor(array).host};
        return true;
    }
    FileArray *file =
        file_array_scratch(call->service->options.scratch_folder, dtype, shape, 1, error);
    if (file) {
        holding->input.file = call->files[call->file_count++] = file;
        holding->sink.file = &file->raw;
    }
    return file != NULL;
}
