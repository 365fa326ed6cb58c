#include "lib/linop/linop.h"

bool linop_apply_to_slices(Linop *linop, bool adjoint, Packing packing, const Tensor *to,
                           const Tensor *from, Error *error) {
    Device *device = to->buffer->device;
    const int64_t size = sizeof(float);
    Buffer *packed = buffer_new(device, size * (adjoint ? linop->range : linop->domain), error);
    Buffer *result =
        packed ? buffer_new(device, size * (adjoint ? linop->domain : linop->range), error) : NULL;
    const bool ok = result && interleave(packed, packing, from, error) &&
                    (adjoint ? linop->adjoint : linop->forward)(linop, result, packed, error) &&
                    deinterleave(to, result, packing, (Finish){.scale = 1}, error);
    buffer_free(result);
    buffer_free(packed);
    return ok;
}
