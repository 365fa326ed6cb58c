#include "lib/formula/describe.h"
#include "server/engine/input.h"
#include "server/params/places.h"

static const Param EVALUATE_PARAMS[] = {
    {"expression", &TEXT_TYPE, .required = true,
     .help = "Arithmetic as in NumPy, such as \"where(a > 0, -log(a / b), 0)\"."},
    {"inputs", &NAMED_SOURCES_TYPE,
     .help =
         "The arrays, by the names that the expression gives them. They broadcast as in NumPy."},
    {"input", &SOURCE_TYPE, .help = "An array that the expression calls x."},
    {0},
};

typedef struct {
    Variables variables;
    Source inputs[MOST_VARIABLES];
    Formula formula;
} Evaluation;

static bool add_input(Call *call, Evaluation *self, const char *name, const cJSON *source,
                      const char *field, Error *error) {
    const int index = self->variables.count++;
    self->variables.names[index] = name;
    if (!input_open_value(call, source, field, &self->inputs[index], error)) {
        return false;
    }
    self->variables.dtypes[index] = self->inputs[index].dtype;
    return true;
}

static bool open_inputs(Call *call, Evaluation *self, Error *error) {
    const cJSON *named = json_get(call->params, "inputs");
    const cJSON *single = json_get(call->params, "input");
    if (single && (json_get(named, "x") || cJSON_GetArraySize(named) == MOST_VARIABLES)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "input",
                       "\"input\" is called x and counts towards the %d inputs. Name it in "
                       "\"inputs\" instead.",
                       MOST_VARIABLES);
    }
    bool ok = !single || add_input(call, self, "x", single, "input", error);
    for (const cJSON *member = named ? named->child : NULL; ok && member; member = member->next) {
        ok = add_input(call, self, member->string, member, "inputs", error);
    }
    return ok && (self->variables.count > 0 || FAIL_AT(error, ERROR_MISSING_PARAMETER, "inputs",
                                                       "evaluate needs \"inputs\" or \"input\"."));
}

// Of all inputs, whether or not the expression names them.
static bool broadcast(const Evaluation *self, Shape *shape, Error *error) {
    *shape = (Shape){0};
    for (int i = 0; i < self->variables.count; i++) {
        const Shape given = source_shape(&self->inputs[i]);
        const Shape backwards = shape_reversed(&given);
        Shape both = shape_reversed(shape);
        for (int axis = 0; axis < given.ndim; axis++) {
            const int64_t length = backwards.dims[axis];
            if (axis < both.ndim && both.dims[axis] != 1 && length != 1 &&
                length != both.dims[axis]) {
                return FAIL_AT(error, ERROR_SHAPE_MISMATCH, self->inputs[i].field,
                               "\"%s\" has the shape %s, which does not broadcast with the %s of "
                               "those before it.",
                               self->variables.names[i], shape_text(&given).text,
                               shape_text(shape).text);
            }
            both.dims[axis] = axis < both.ndim && length == 1 ? both.dims[axis] : length;
        }
        both.ndim = given.ndim > both.ndim ? given.ndim : both.ndim;
        *shape = shape_reversed(&both);
    }
    return shape_check(shape, error) &&
           (shape_count(shape) > 0 ||
            FAIL_AT(error, ERROR_SHAPE_MISMATCH, "inputs",
                    "The inputs are empty: their shape is %s.", shape_text(shape).text));
}

static bool evaluate_slab(void *state, const Slab *slab, Error *error) {
    const Evaluation *self = state;
    return formula_run(&self->formula, &slab->output, slab->inputs, self->variables.count, error);
}

static bool plan_op(Call *call, Error *error) {
    const char *text = json_text(call->params, "expression");
    if (!limits_check_expression(call->engine.limits, text, error)) {
        return BLAME(error, "expression");
    }
    Evaluation *self = plan_allocate(&call->plan, 1, sizeof *self, error);
    Product product = {.field = "output"};
    if (!self || !open_inputs(call, self, error) || !broadcast(self, &product.shape, error)) {
        return false;
    }
    if (!formula_parse(&self->formula, text, &self->variables, error)) {
        return BLAME(error, "expression");
    }
    product.dtype = formula_dtype(&self->formula);
    Description known[MOST_VARIABLES];
    for (int i = 0; i < self->variables.count; i++) {
        known[i] = source_describe(&self->inputs[i]);
    }
    product.description = formula_describe(&self->formula, known, &product.shape);
    const Shape shape = product.shape.ndim > 0 ? product.shape : (Shape){1, {1}};
    const int axis = axis_to_cut(&shape);
    Pass pass = {.product = product};
    pass.task =
        (SlabTask){self,
                   evaluate_slab,
                   .output_axis = axis,
                   .whole = call->plan.device->info.is_gpu ? WHOLE_IF_IN_PLACE : WHOLE_NEVER,
                   .output_dtype = product.dtype,
                   .output_shape = shape,
                   .rows = shape.dims[axis]};
    for (int i = 0; i < self->variables.count; i++) {
        Selection *selection = &self->inputs[i].selection;
        while (selection->ndim < shape.ndim) {
            selection_insert_axis(selection, 0);
        }
        pass.sources[i] = self->inputs[i];
        pass.task.input_axes[i] = axis; // A slab takes the nearest row, which is the only row.
    }
    return plan_add(&call->plan, &pass, error);
}

const Op EVALUATE_OP = {
    .name = "evaluate",
    .summary = "Compute an expression over arrays, element by element and in one pass.",
    .gives = "The values: uint8 for a comparison, int32 or uint32 for integers that are sure to "
             "fit, else float32 or complex64.",
    .params = {{EVALUATE_PARAMS, OUTPUT_PARAM}},
    .plan = plan_op,
};
