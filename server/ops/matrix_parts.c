// Loading a CSR matrix from SciPy's three arrays. Kernels trust its indices, so this is the gate.

#include "server/ops/matrices.h"

#include <inttypes.h>

#define PIECE (256 * KIB) // elements

typedef struct {
    Call *call;
    const Input *input;
    void *read;     // a piece in the input's type
    int32_t *words; // and in the matrix's
    CsrShape shape;
    int64_t previous; // in indptr; then the largest index
} Loading;

static bool check_pointer(Loading *loading, int64_t at, int64_t value, Error *error) {
    const CsrShape shape = loading->shape;
    if (value < loading->previous) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "indptr falls from %" PRId64 " to %" PRId64 " at position %" PRId64
                    ", and must never decrease.",
                    loading->previous, value, at);
    }
    loading->previous = value;
    return ((at > 0 || value == 0) && (at < shape.rows || value == shape.count)) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "indptr must run from 0 to the %" PRId64 " stored elements, and has %" PRId64
                " at position %" PRId64 ".",
                shape.count, value, at);
}

static bool check_index(Loading *loading, int64_t at, int64_t value, Error *error) {
    loading->previous = max64(loading->previous, value);
    return (value >= 0 && value < loading->shape.columns) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "indices has %" PRId64 " at position %" PRId64 ", outside the matrix's %" PRId64
                " columns.",
                value, at, loading->shape.columns);
}

// With a NULL matrix it only checks.
static bool load_part(Loading *loading, CsrPart part, const Matrix *matrix, Error *error) {
    const Input *input = loading->input;
    const Shape shape = box_shape(&input->selection.box);
    loading->previous = 0;
    for (Pieces pieces = pieces_of(&shape, PIECE); pieces_next(&pieces);) {
        const Box box = box_narrow(&input->selection.box, &pieces.box);
        bool ok = monitor_step(&loading->call->report->monitor, 0, error) &&
                  input_read_box(loading->call, input, &box, loading->read, error);
        loading->call->report->tally.bytes_read +=
            input->file ? reader_stored_bytes(input->file, pieces.count) : 0;
        for (int64_t i = 0; ok && i < pieces.count; i++) {
            const double value = dtype_value(input->dtype, loading->read, i);
            if (part == CSR_DATA) {
                ((float *)loading->words)[i] = (float)value;
                continue;
            }
            ok = (part == CSR_INDPTR ? check_pointer : check_index)(loading, pieces.first + i,
                                                                    (int64_t)value, error);
            loading->words[i] = (int32_t)(int64_t)value;
        }
        const Range elements =
            range_of(csr_part(loading->shape, part).start + pieces.first, pieces.count);
        if (!ok || (matrix && !store_write(loading->call->service->store, matrix->array, elements,
                                           loading->words, error))) {
            return BLAME(error, input->field);
        }
    }
    return true;
}

static bool check_form(const Input *input, CsrPart part, Error *error) {
    const Shape shape = input_shape(input);
    if (shape.ndim != 1) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, input->field,
                       "%s has the shape %s, and must have one axis.", CSR_PART_NAMES[part],
                       shape_text(&shape).text);
    }
    return (part == CSR_DATA ? input->dtype != DTYPE_COMPLEX64 : dtype_is_integer(input->dtype)) ||
           shape.dims[0] == 0 ||
           FAIL_AT(error, ERROR_UNSUPPORTED_TYPE, input->field, "%s is %s, and must be %s.",
                   CSR_PART_NAMES[part], dtype_name(input->dtype),
                   part == CSR_DATA ? "real" : "integers");
}

static bool find_shape(const Input parts[CSR_PART_COUNT], const Shape *given, CsrShape *shape,
                       Error *error) {
    int64_t lengths[CSR_PART_COUNT];
    for (CsrPart part = 0; part < CSR_PART_COUNT; part++) {
        if (!check_form(&parts[part], part, error)) {
            return false;
        }
        lengths[part] = input_shape(&parts[part]).dims[0];
    }
    *shape = (CsrShape){given ? given->dims[0] : max64(lengths[CSR_INDPTR] - 1, 1),
                        given ? given->dims[1] : CSR_LIMIT, lengths[CSR_DATA]};
    if (lengths[CSR_INDICES] != lengths[CSR_DATA]) {
        return FAIL_AT(error, ERROR_SHAPE_MISMATCH, parts[CSR_INDICES].field,
                       "There are %" PRId64 " indices for %" PRId64 " data. Give one for each.",
                       lengths[CSR_INDICES], lengths[CSR_DATA]);
    }
    return lengths[CSR_INDPTR] == shape->rows + 1 ||
           FAIL_AT(error, ERROR_SHAPE_MISMATCH, parts[CSR_INDPTR].field,
                   "indptr has %" PRId64 " elements, and %" PRId64
                   " rows need one more than that. Is the matrix CSC?",
                   lengths[CSR_INDPTR], shape->rows);
}

bool matrix_from_parts(Call *call, const Input parts[CSR_PART_COUNT], const Shape *shape,
                       Matrix *matrix, Error *error) {
    Loading loading = {.call = call, .input = &parts[CSR_INDICES]};
    if (!find_shape(parts, shape, &loading.shape, error) ||
        !(loading.read = call_allocate(call, PIECE, dtype_size(DTYPE_COMPLEX64), error)) ||
        !(loading.words = call_allocate(call, PIECE, sizeof *loading.words, error)) ||
        (!shape && !load_part(&loading, CSR_INDICES, NULL, error))) {
        return false;
    }
    loading.shape.columns = shape ? shape->dims[1] : loading.previous + 1; // as SciPy infers it
    bool ok = matrix_create(call, loading.shape, matrix, error);
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        loading.input = &parts[part];
        ok = load_part(&loading, part, matrix, error);
    }
    return ok;
}
