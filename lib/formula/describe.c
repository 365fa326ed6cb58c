#include "lib/formula/describe.h"

#include "lib/formula/operations.h"

#include <math.h>
#include <string.h>

// The quantity that a term is.
typedef struct {
    const char *units;
    ValueKind values;
    bool is_constant; // A constant takes on the quantity that it is added to or compared with.
} Quantity;

static bool is_one_of(const Term *term, const char *const *names) {
    while (*names && strcmp(*names, term->operation->name) != 0) {
        names++;
    }
    return *names != NULL;
}

static Quantity common_quantity(Quantity a, Quantity b) {
    if (a.is_constant || b.is_constant) {
        return a.is_constant ? b : a;
    }
    return (Quantity){a.units && b.units && strcmp(a.units, b.units) == 0 ? a.units : NULL,
                      .values = a.values == b.values ? a.values : VALUES_UNKNOWN};
}

// Scaled line integrals are still line integrals, but only a factor of 1 keeps the units.
static Quantity scaled_quantity(Quantity quantity, const Term *factor) {
    const bool keeps =
        factor->kind == KIND_TRUTH || (!factor->operation && factor->variable < 0 &&
                                       factor->value == 1 && factor->kind != KIND_COMPLEX);
    quantity.units = keeps ? quantity.units : NULL;
    quantity.values =
        keeps || quantity.values == VALUES_LINE_INTEGRALS ? quantity.values : VALUES_UNKNOWN;
    return quantity;
}

static Quantity quantity_of(const Term *term, const Term *terms, const Quantity *known) {
    static const char *const KEEPING[] = {"+",       "-",       "where", "clip", "min", "max",
                                          "minimum", "maximum", "abs",   "real", NULL};
    const int *operands = term->operands;
    if (is_one_of(term, (const char *const[]){"*", "/", NULL})) {
        for (int side = 1; side >= (term->operation->name[0] == '/'); side--) {
            const Term *factor = &terms[operands[side]];
            if (known[operands[side]].is_constant || factor->kind == KIND_TRUTH) {
                return scaled_quantity(known[operands[1 - side]], factor);
            }
        }
    }
    Quantity common = {.is_constant = true};
    for (int i = term->operation->gives == GIVES_CHOICE; i < term->operation->arity; i++) {
        common = common_quantity(common, known[operands[i]]);
    }
    return is_one_of(term, KEEPING) ? common : (Quantity){.is_constant = common.is_constant};
}

// Raw frames stay raw until the user corrects them: by a division by an array, or by a logarithm.
static bool may_correct(const Term *term, const Quantity *known) {
    return text_starts_with(term->operation->name, "log") ||
           (strcmp(term->operation->name, "/") == 0 && !known[term->operands[1]].is_constant);
}

Description formula_describe(const Formula *formula, const Description *inputs,
                             const Shape *shape) {
    Quantity known[MOST_TERMS] = {0};
    Description result = {.shape = *shape};
    bool has_raw = false;
    bool corrects = false;
    for (int i = 0; i < formula->count; i++) {
        const Term *term = &formula->terms[i];
        if (term->operation) {
            known[i] = quantity_of(term, formula->terms, known);
            corrects = corrects || may_correct(term, known);
        } else if (term->variable < 0) {
            known[i].is_constant = true;
        } else {
            const Description *input = &inputs[term->variable];
            known[i] = (Quantity){input->units, .values = input->scan.values};
            has_raw = has_raw || input->scan.values == VALUES_RAW;
            if (shape_equal(&input->shape, shape)) {
                description_merge(&result, input);
            }
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        result.spacing_um[axis] = isnan(result.spacing_um[axis]) ? 0 : result.spacing_um[axis];
    }
    const Quantity last = known[formula->count - 1];
    result.units = last.units;
    if (result.scan.is_known) {
        result.scan.values = has_raw && !corrects        ? VALUES_RAW
                             : last.values == VALUES_RAW ? VALUES_UNKNOWN
                                                         : last.values;
        result.scan.lost &=
            result.scan.values == VALUES_RAW ? ~0U : ~(unsigned)(LOST_FLATS | LOST_DARKS);
    }
    return result;
}
