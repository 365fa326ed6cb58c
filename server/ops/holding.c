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
    if (!call_add_scratch(call, dtype, shape, error)) {
        return false;
    }
    holding->input.file = call->scratch[call->scratch_count - 1].reader;
    holding->sink.writer = call->scratch[call->scratch_count - 1].writer;
    return true;
}
