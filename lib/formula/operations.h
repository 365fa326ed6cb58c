// The operators and functions of a formula, and the kinds of their results.
#pragma once

#include "lib/formula/formula.h"

typedef enum {
    GIVES_SAME,
    GIVES_TRUTH,
    GIVES_REAL,  // from a complex number
    GIVES_CHOICE // the same as its last two operands; the first is a truth
} ResultRule;

typedef struct Operation {
    const char *name;
    int arity;
    ResultRule gives;
    // Kernel code for each kind of operand, where $0 to $2 stand for the operands. NULL promotes
    // the operands to a later kind. The code uses kernels/formula/formula_values.cl.
    const char *code[KIND_COMPLEX + 1];
    // The bounds of an integer result, from the operands' bounds. NAN rules out the integer code.
    Bounds (*bounds)(Bounds a, Bounds b);
} Operation;

// The table ends with a NULL name.
extern const Operation OPERATIONS[];

const Operation *operation_named(const char *name, int arity);
// Sets the kinds and bounds of a term that has its operation and operands.
bool operation_infer_kind(Term *term, const Term *terms, Error *error);
