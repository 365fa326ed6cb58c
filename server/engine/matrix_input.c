#include "server/engine/matrix_input.h"

#include "lib/format/catalog.h"
#include "lib/format/remote.h"
#include "server/engine/input.h"

#include <inttypes.h>
#include <string.h>

#define PIECE (256 * KIB) // elements

typedef struct {
    Matrix *matrix;
    Source parts[CSR_PART_COUNT];
    bool infers_columns;
    void *read;       // a piece in the input's type
    int32_t *words;   // and in the matrix's
    int64_t previous; // in indptr; then the largest index
} Loading;

static bool check_pointer(Loading *loading, int64_t at, int64_t value, Error *error) {
    const CsrShape shape = loading->matrix->csr.shape;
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
    return (value >= 0 && value < loading->matrix->csr.shape.columns) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "indices has %" PRId64 " at position %" PRId64 ", outside the matrix's %" PRId64
                " columns.",
                value, at, loading->matrix->csr.shape.columns);
}

// If the matrix has no room yet, this only checks.
static bool load_part(Loading *loading, CsrPart part, Error *error) {
    Call *call = loading->matrix->call;
    Array *array = loading->matrix->elements.array;
    const Source *input = &loading->parts[part];
    const Shape shape = box_shape(&input->selection.box);
    loading->previous = 0;
    for (Pieces pieces = pieces_of(&shape, PIECE); pieces_next(&pieces);) {
        const Box box = box_narrow(&input->selection.box, &pieces.box);
        bool ok = monitor_step(&call->monitor, 0, error) &&
                  input_read_box(call, input, &box, loading->read, error);
        call->tally.bytes_read += input->file ? reader_stored_bytes(input->file, pieces.count) : 0;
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
            range_of(csr_part(loading->matrix->csr.shape, part).start + pieces.first, pieces.count);
        if (!ok ||
            (array && !store_write(call->engine.store, array, elements, loading->words, error))) {
            return BLAME(error, input->field);
        }
    }
    return true;
}

static bool check_form(const Source *input, CsrPart part, Error *error) {
    const Shape shape = source_shape(input);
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

static bool find_shape(const Source parts[CSR_PART_COUNT], const Shape *given, CsrShape *shape,
                       Error *error) {
    int64_t lengths[CSR_PART_COUNT];
    for (CsrPart part = 0; part < CSR_PART_COUNT; part++) {
        if (!check_form(&parts[part], part, error)) {
            return false;
        }
        lengths[part] = source_shape(&parts[part]).dims[0];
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

static bool load_parts(void *state, Pass *pass, Error *error) {
    (void)pass;
    Loading *loading = state;
    if (loading->infers_columns) { // as SciPy does
        if (!load_part(loading, CSR_INDICES, error)) {
            return false;
        }
        loading->matrix->csr.shape.columns = loading->previous + 1;
    }
    bool ok = matrix_allocate(loading->matrix, error);
    for (CsrPart part = 0; ok && part < CSR_PART_COUNT; part++) {
        ok = load_part(loading, part, error);
    }
    return ok;
}

Matrix *plan_matrix_from_parts(Call *call, const Source parts[CSR_PART_COUNT], const Shape *shape,
                               Error *error) {
    Plan *plan = &call->plan;
    CsrShape found;
    Loading *loading = find_shape(parts, shape, &found, error)
                           ? plan_allocate(plan, 1, sizeof *loading, error)
                           : NULL;
    if (!loading) {
        return NULL;
    }
    *loading = (Loading){matrix_new(call, found, error),
                         {parts[0], parts[1], parts[2]},
                         !shape,
                         .read = plan_allocate(plan, PIECE, dtype_size(DTYPE_COMPLEX64), error),
                         .words = plan_allocate(plan, PIECE, sizeof *loading->words, error)};
    const bool ok = loading->matrix && loading->read && loading->words &&
                    plan_add_step(plan, load_parts, loading, error);
    return ok ? loading->matrix : NULL;
}

typedef struct {
    const char *wanted; // This is NULL if any group will do.
    int count;
    DatasetName found; // This is an indptr.
} GroupSearch;

static void note_group(void *context, const CatalogEntry *entry) {
    GroupSearch *search = context;
    if (search->wanted ? strcmp(entry->name, search->wanted) == 0
                       : strcmp(path_name(entry->name), "indptr") == 0) {
        search->found = dataset_beside(entry->name, "indptr");
        search->count++;
    }
}

// Opens the file, and finds the indptr of the group that holds the matrix.
static Reader *find_group(const Call *call, const cJSON *value, DatasetName *indptr, Error *error) {
    const char *group = json_text(value, "dataset");
    DatasetName wanted = dataset_under("", group ? group + (group[0] == '/') : "");
    text_append(wanted.text, sizeof wanted.text,
                text_ends_with(wanted.text, "/") ? "indptr" : "/indptr");
    GroupSearch search = {.wanted = group ? wanted.text : NULL};
    Reader *file = reader_open(call->plan.parser, json_text(value, "file"), NULL, error);
    if (file && catalog_list(file, LIST_ARRAYS, note_group, &search, error)) {
        *indptr = search.found;
        if (search.count == 1) {
            return file;
        }
        if (search.count > 1) {
            error_set(error, ERROR_AMBIGUOUS_DATASET, "",
                      "%s holds several CSR matrices. Set \"dataset\" to a group, such as %.300s.",
                      reader_info(file)->path.text, path_folder(search.found.text).text);
        } else {
            error_set(error, ERROR_NO_SUCH_DATASET, "",
                      "%s has no group %.300s%swith data, indices, indptr and shape in it.",
                      reader_info(file)->path.text, group ? group : "", group ? " " : "");
        }
    }
    reader_close(file);
    return NULL;
}

bool source_is_matrix(Call *call, const char *field) {
    const cJSON *value = json_get(call->params, field);
    Error unused;
    if (json_get(value, "file")) {
        DatasetName indptr;
        Reader *file = find_group(call, value, &indptr, &unused);
        reader_close(file);
        return file != NULL;
    }
    const Array *array = input_bound_array(call, field, &unused);
    return array && store_describe(call->engine.store, array).is_csr;
}

static Matrix *plan_from_file(Call *call, const char *field, Error *error) {
    const cJSON *value = json_get(call->params, field);
    if (param_flag(value, "transpose", false)) {
        error_set(error, ERROR_INVALID_VALUE, field,
                  "A source's \"transpose\" is for frames, and not for a sparse matrix.");
        return NULL;
    }
    DatasetName indptr;
    Reader *file = find_group(call, value, &indptr, error);
    Source parts[CSR_PART_COUNT + 1];
    bool ok = file != NULL;
    for (int i = CSR_PART_COUNT; ok && i >= 0; i--) {
        const DatasetName name =
            dataset_beside(indptr.text, i == CSR_PART_COUNT ? "shape" : CSR_PART_NAMES[i]);
        ok = plan_open_dataset(&call->plan, file, name.text, field, &parts[i], error) &&
             input_check_size(call, &parts[i], error);
    }
    reader_close(file);
    const Source *lengths = &parts[CSR_PART_COUNT];
    const double *dims =
        ok && shape_count(&lengths->whole) == 2 ? input_read_list(call, lengths, error) : NULL;
    ok = ok && ((dims && dims[0] >= 1 && dims[1] >= 1 && dims[0] + dims[1] < 1e15) ||
                FAIL(error, ERROR_SHAPE_MISMATCH, "%.300s must be two positive lengths.",
                     dataset_beside(indptr.text, "shape").text));
    return ok ? plan_matrix_from_parts(call, parts,
                                       &(Shape){2, {(int64_t)dims[0], (int64_t)dims[1]}}, error)
              : NULL;
}

static bool hold_on_device(void *state, Pass *pass, Error *error) {
    Matrix *matrix = state;
    Array *array = pass->sources[0].array;
    if (!store_hold_on_device(matrix->call->engine.store, array, error)) {
        return false;
    }
    matrix->elements.array = array;
    matrix->csr.buffer = array_tensor(array).buffer;
    return true;
}

static Matrix *plan_from_name(Call *call, const char *field, Error *error) {
    Array *array = input_bound_array(call, field, error);
    const ArrayInfo info = array ? store_describe(call->engine.store, array) : (ArrayInfo){0};
    if (!array ||
        !(info.is_csr ||
          FAIL(error, ERROR_UNSUPPORTED_TYPE,
               "\"%s\" is dense, and must be CSR. sparsify makes one of it.", info.name))) {
        return NULL;
    }
    Matrix *matrix =
        matrix_new(call, (CsrShape){info.shape.dims[0], info.shape.dims[1], info.nnz}, error);
    const Pass pass = {matrix, .conclude = hold_on_device, .sources = {{field, .array = array}}};
    return matrix && plan_add(&call->plan, &pass, error) ? matrix : NULL;
}

Matrix *plan_matrix_input(Call *call, const char *field, Error *error) {
    const cJSON *value = json_get(call->params, field);
    Matrix *matrix = NULL;
    if (json_get(value, "select")) {
        error_set(error, ERROR_INVALID_VALUE, "",
                  "A CSR matrix is taken whole. Leave \"select\" out.");
    } else {
        matrix = (json_get(value, "file") ? plan_from_file : plan_from_name)(call, field, error);
    }
    if (!matrix) {
        error_blame(error, field);
    }
    return matrix;
}
