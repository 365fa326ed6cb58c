#include "lib/base/system.h"
#include "lib/device/runs.h"
#include "lib/formula/generate.h"

#include <stdlib.h>
#include <string.h>

#define MOST_ITEMS ((int64_t)1 << 31) // in a launch, so that the kernel divides in 32 bits

// Mirrors kernels/formula/formula.cl. Axes count from the innermost; array 0 is the output.
typedef struct {
    cl_long dims[MAX_DIMS];
    struct {
        cl_long offset, strides[MAX_DIMS];
    } arrays[1 + MOST_VARIABLES];
    cl_long literals[MOST_TERMS];
} ArgumentTable;

// `back` counts from the last axis.
static int64_t broadcast_stride(const Layout *layout, int back) {
    const int axis = layout->shape.ndim - 1 - back;
    return axis >= 0 && layout->shape.dims[axis] > 1 ? layout->strides[axis] : 0;
}

// Fills in the dimensions and strides, merging axes where possible. Returns the number of axes.
static int lay_out(ArgumentTable *table, const Tensor *out, const Tensor *inputs, int count) {
    const Shape *shape = &out->layout.shape;
    int slot = 0;
    table->dims[0] = 1;
    for (int back = 0; back < shape->ndim; back++) {
        const int64_t length = shape->dims[shape->ndim - 1 - back];
        const int64_t inner = table->dims[slot];
        bool continues = inner > 1;
        for (int i = 0; i <= count; i++) {
            const int64_t stride = broadcast_stride(&(i ? &inputs[i - 1] : out)->layout, back);
            continues = continues && stride == inner * table->arrays[i].strides[slot];
        }
        if (length == 1 || continues) {
            table->dims[slot] *= length;
            continue;
        }
        slot += inner > 1;
        table->dims[slot] = length;
        for (int i = 0; i <= count; i++) {
            table->arrays[i].strides[slot] =
                broadcast_stride(&(i ? &inputs[i - 1] : out)->layout, back);
        }
    }
    for (int i = 0; i <= count; i++) {
        table->arrays[i].offset = (i ? &inputs[i - 1] : out)->layout.offset;
    }
    return slot + 1;
}

static cl_long literal_bits(const Term *term) {
    const float real = (float)term->value;
    cl_uint bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return term->kind == KIND_INTEGER ? (cl_long)term->value : bits;
}

bool formula_run(const Formula *formula, const Tensor *out, const Tensor *inputs, int count,
                 Error *error) {
    Device *device = out->buffer->device;
    ArgumentTable table = {0};
    const int axes = lay_out(&table, out, inputs, count);
    for (int i = 0; i < formula->count; i++) {
        table.literals[i] = literal_bits(&formula->terms[i]);
    }
    const Tiling tiling =
        tiling_of(device, run_width(device, 4), 1, USUAL_ACROSS, "%s",
                  device->info.has_exact_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "");
    const int64_t items =
        shape_count(&out->layout.shape) / table.dims[0] * divide_up(table.dims[0], tiling.width);
    if (axes > 1 && items > MOST_ITEMS) {
        return FAIL(error, ERROR_TOO_LARGE, "One slice of this array is too large. Select less.");
    }
    char *preamble = formula_generate(formula, out->dtype, inputs, count, error);
    const int64_t bytes = (const char *)&table.literals[formula->count] - (const char *)&table;
    Buffer *settings = preamble ? buffer_from(device, &table, bytes, error) : NULL;
    KernelArgument arguments[3 + MOST_VARIABLES] = {ARG_BUFFER(settings), ARG_INT(axes),
                                                    ARG_BUFFER(out->buffer)};
    for (int i = 0; i < count; i++) {
        arguments[3 + i] = (KernelArgument){sizeof(cl_mem), .value = &inputs[i].buffer->memory};
    }
    Launch launch = launch_items("formula/formula.cl", "evaluate", &tiling, items);
    launch.preamble = preamble;
    const bool ok = settings && launch_kernel(device, &launch, arguments, 3 + count, error);
    buffer_free(settings);
    free(preamble);
    return ok;
}

bool formula_apply(const Tensor *out, const char *text, const Tensor *inputs, int count,
                   Error *error) {
    Variables variables = {count, .names = {"a", "b", "c", "d", "e", "f", "g", "h"}};
    for (int i = 0; i < count; i++) {
        variables.dtypes[i] = inputs[i].dtype;
    }
    Formula *formula = allocate(1, sizeof *formula, error);
    const bool ok = formula && formula_parse(formula, text, &variables, error) &&
                    formula_run(formula, out, inputs, count, error);
    free(formula);
    return ok;
}
