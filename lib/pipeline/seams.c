#include "lib/pipeline/seams.h"

#include "lib/formula/convert.h"

#include <math.h>

static bool compare_with_foreseen(SeamCheck *seams, const Tensor *row, Error *error) {
    Workspace workspace = {.device = row->buffer->device, .error = error};
    const Tensor plain = plain_tensor(&workspace, row, DTYPE_FLOAT32);
    Moments pair = {0};
    const bool ok = !workspace.failed && moments_add(&pair, &plain, &seams->foreseen, error);
    seams->worst_misfit = fmax(seams->worst_misfit, pair.misfit / (double)max64(pair.pairs, 1));
    workspace_free(&workspace);
    return ok;
}

bool seams_add(SeamCheck *seams, const Tensor *slab, int axis, Range kept, Error *error) {
    const int64_t end = kept.start + kept.count;
    const Tensor first = tensor_narrow(slab, axis, range_of(kept.start, 1));
    if (!moments_add(&seams->values, slab, NULL, error) ||
        (seams->foreseen.buffer && !compare_with_foreseen(seams, &first, error))) {
        return false;
    }
    if (end == slab->layout.shape.dims[axis]) {
        return true;
    }
    const Tensor next = tensor_narrow(slab, axis, range_of(end, 1));
    return (seams->foreseen.buffer || tensor_new(&seams->foreseen, slab->buffer->device,
                                                 DTYPE_FLOAT32, next.layout.shape, error)) &&
           tensor_copy(&seams->foreseen, &next, NULL, error);
}

bool seams_disagree(SeamCheck *seams) {
    const double size = hypot(moments_mean(&seams->values), moments_deviation(&seams->values));
    const bool disagree = sqrt(seams->worst_misfit) > seams->allowed * size;
    seams_release(seams);
    return disagree;
}

void seams_release(SeamCheck *seams) {
    buffer_free(seams->foreseen.buffer);
    *seams = (SeamCheck){.allowed = seams->allowed};
}
