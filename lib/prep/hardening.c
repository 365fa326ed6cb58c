#include "lib/prep/hardening.h"

bool hardening_undo(const Hardening *hardening, const Tensor *scan, Error *error) {
    const int64_t *dims = scan->layout.shape.dims;
    const Launch launch =
        launch_lines("prep/hardening.cl", "undo_hardening", NULL, dims[0] * dims[1], dims[2]);
    cl_float8 coefficients = {0};
    for (int k = 0; k < hardening->count; k++) {
        coefficients.s[k] = (float)hardening->coefficients[k];
    }
    return hardening->count == 0 ||
           LAUNCH(scan->buffer->device, &launch, error, ARG_TENSOR(scan),
                  ARG_INT2(dims[2], dims[1]), ARG(cl_float8, coefficients));
}
