// Elementwise arithmetic over arrays as one kernel. The text is parsed into a tree, and the kernel
// is generated from the tree alone. Names become numbers and literals become data, so a user's text
// never reaches the compiler.
#pragma once

#include "lib/device/tensor.h"

#define MOST_TERMS 512
#define MOST_VARIABLES 8

// A value of one kind can be promoted to any later kind.
typedef enum { KIND_TRUTH, KIND_INTEGER, KIND_REAL, KIND_COMPLEX } Kind;

static inline Kind kind_of(DType dtype) {
    return dtype_is_integer(dtype)    ? KIND_INTEGER
           : dtype == DTYPE_COMPLEX64 ? KIND_COMPLEX
                                      : KIND_REAL;
}

// The range of an integer value. Integer arithmetic is used only where it cannot overflow.
typedef struct {
    double low, high;
} Bounds;

typedef struct {
    const struct Operation *operation; // NULL for a variable or a literal
    int operands[3];                   // earlier terms
    int variable;                      // or -1
    double value;                      // of a literal; a complex one is this times i
    Kind kind, operand_kind;
    Bounds bounds;
} Term;

// The last term is the result.
typedef struct {
    int count;
    Term terms[MOST_TERMS];
} Formula;

typedef struct {
    int count;
    const char *names[MOST_VARIABLES];
    DType dtypes[MOST_VARIABLES];
} Variables;

bool formula_parse(Formula *formula, const char *text, const Variables *variables, Error *error);
// Whether a variable can have this name.
bool formula_check_name(const char *name, Error *error);
// uint8 for a truth, int32 or uint32 for an integer that is sure to fit, else float32 or complex64.
DType formula_dtype(const Formula *formula);

// The tensors may have any strides. Inputs broadcast to the output's shape, as in NumPy.
bool formula_run(const Formula *formula, const Tensor *out, const Tensor *inputs, int count,
                 Error *error);

// Parses and runs a formula that is written in lib, with inputs named a, b, c and so on. `out` may
// be one of the inputs, and the result is converted to its type.
bool formula_apply(const Tensor *out, const char *text, const Tensor *inputs, int count,
                   Error *error);
#define APPLY(out, text, error, ...)                                                               \
    formula_apply(out, text, (const Tensor[]){__VA_ARGS__},                                        \
                  COUNT_OF(((const Tensor[]){__VA_ARGS__})), error)
// The printf format for a number in a formula's text. The number always parses as a real literal,
// so one compiled kernel serves all values.
#define REAL "%.9e"
