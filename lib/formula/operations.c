#include "lib/formula/operations.h"

#include <math.h>
#include <string.h>

#define LARGEST_INTEGER 0x1p62

static Bounds of_sum(Bounds a, Bounds b) {
    return (Bounds){a.low + b.low, a.high + b.high};
}

static Bounds of_difference(Bounds a, Bounds b) {
    return (Bounds){a.low - b.high, a.high - b.low};
}

static Bounds of_either(Bounds a, Bounds b) {
    return (Bounds){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static Bounds of_product(Bounds a, Bounds b) {
    const double ends[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (Bounds){fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                    fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3]))};
}

static Bounds of_negative(Bounds a, Bounds b) {
    return (Bounds){-a.high, -b.low};
}

static Bounds of_magnitude(Bounds a, Bounds b) {
    return (Bounds){0, fmax(-a.low, b.high)};
}

static Bounds of_quotient(Bounds a, Bounds b) {
    return b.low >= 1 ? (Bounds){fmin(a.low, 0), fmax(a.high, 0)} : (Bounds){NAN, NAN};
}

static Bounds of_remainder(Bounds a, Bounds b) {
    (void)a;
    return b.low >= 1 ? (Bounds){0, b.high - 1} : (Bounds){NAN, NAN};
}

static Bounds of_bits(Bounds a, Bounds b) {
    const Bounds both = of_either(a, b);
    int bits = 0;
    frexp(fmax(-both.low - 1, both.high), &bits);
    const double top = ldexp(1, bits);
    return (Bounds){both.low < 0 ? -top : 0, top - 1};
}

// From 2^53 on a double skips integers, so an end may have been rounded inwards.
static Bounds widened(Bounds bounds) {
    return (Bounds){fabs(bounds.low) < 0x1p53 ? bounds.low : nextafter(bounds.low, -INFINITY),
                    fabs(bounds.high) < 0x1p53 ? bounds.high : nextafter(bounds.high, INFINITY)};
}

// clang-format off
#define FUNCTION(name, code) {name, 1, GIVES_SAME, {NULL, NULL, code "($0)"}, NULL}
#define ROUNDING(name, code) {name, 1, GIVES_SAME, {NULL, "$0", code "($0)"}, of_either}
#define OF_TWO(name, code) {name, 2, GIVES_SAME, {NULL, NULL, code "($0, $1)"}, NULL}
#define EXTREME(name, code) {name, 2, GIVES_SAME, {NULL, code "($0, $1)", "real_" code "($0, $1)"}, of_either}
#define COMPARISON(name, complex) {name, 2, GIVES_TRUTH, {NULL, "CONVERT(int, $0 " name " $1)", "$0 " name " $1", complex}, NULL}
#define TEST(name, join) {name, 1, GIVES_TRUTH, {NULL, NULL, name "($0)", name "($0.re) " join " " name "($0.im)"}, NULL}

const Operation OPERATIONS[] = {
    {"+", 2, GIVES_SAME, {NULL, "$0 + $1", "$0 + $1", "complex_of($0.re + $1.re, $0.im + $1.im)"}, of_sum},
    {"-", 2, GIVES_SAME, {NULL, "$0 - $1", "$0 - $1", "complex_of($0.re - $1.re, $0.im - $1.im)"}, of_difference},
    {"-", 1, GIVES_SAME, {NULL, "-$0", "-$0", "complex_of(-$0.re, -$0.im)"}, of_negative},
    {"*", 2, GIVES_SAME, {NULL, "$0 * $1", "$0 * $1", "complex_product($0, $1)"}, of_product},
    {"/", 2, GIVES_SAME, {NULL, NULL, "$0 / $1", "complex_quotient($0, $1)"}, NULL},
    {"//", 2, GIVES_SAME, {NULL, "($0 - integer_remainder($0, $1)) / $1", "real_quotient($0, $1)"}, of_quotient},
    {"%", 2, GIVES_SAME, {NULL, "integer_remainder($0, $1)", "real_remainder($0, $1)"}, of_remainder},
    OF_TWO("**", "pow"), OF_TWO("power", "pow"), OF_TWO("hypot", "hypot"),
    OF_TWO("arctan2", "atan2"), OF_TWO("atan2", "atan2"),
    COMPARISON("<", NULL), COMPARISON("<=", NULL), COMPARISON(">", NULL), COMPARISON(">=", NULL),
    COMPARISON("==", "($0.re == $1.re) & ($0.im == $1.im)"),
    COMPARISON("!=", "($0.re != $1.re) | ($0.im != $1.im)"),
    {"&", 2, GIVES_SAME, {"$0 & $1", "$0 & $1"}, of_bits},
    {"|", 2, GIVES_SAME, {"$0 | $1", "$0 | $1"}, of_bits},
    {"and", 2, GIVES_TRUTH, {"$0 & $1", "CONVERT(int, ($0 != 0) & ($1 != 0))", "($0 != 0) & ($1 != 0)"}, NULL},
    {"or", 2, GIVES_TRUTH, {"$0 | $1", "CONVERT(int, ($0 != 0) | ($1 != 0))", "($0 != 0) | ($1 != 0)"}, NULL},
    {"not", 1, GIVES_TRUTH, {"~$0", "CONVERT(int, $0 == 0)", "$0 == 0"}, NULL},
    {"where", 3, GIVES_CHOICE, {"$0 ? $1 : $2", "CONVERT(long, $0) ? $1 : $2", "$0 ? $1 : $2", "complex_of($0 ? $1.re : $2.re, $0 ? $1.im : $2.im)"}, of_either},
    {"clip", 3, GIVES_SAME, {NULL, "min(max($0, $1), $2)", "real_min(real_max($0, $1), $2)"}, of_either},
    EXTREME("minimum", "min"), EXTREME("min", "min"), EXTREME("maximum", "max"), EXTREME("max", "max"),
    {"abs", 1, GIVES_REAL, {NULL, "max($0, -$0)", "fabs($0)", "hypot($0.re, $0.im)"}, of_magnitude},
    {"sign", 1, GIVES_SAME, {NULL, NULL, "isnan($0) ? $0 : sign($0)"}, NULL},
    ROUNDING("floor", "floor"), ROUNDING("ceil", "ceil"), ROUNDING("round", "rint"), ROUNDING("trunc", "trunc"),
    {"exp", 1, GIVES_SAME, {NULL, NULL, "exp($0)", "complex_exp($0)"}, NULL},
    FUNCTION("sqrt", "sqrt"), FUNCTION("expm1", "expm1"), FUNCTION("erf", "erf"),
    FUNCTION("log", "log"), FUNCTION("log2", "log2"), FUNCTION("log10", "log10"), FUNCTION("log1p", "log1p"),
    FUNCTION("sin", "real_sin"), FUNCTION("cos", "real_cos"), FUNCTION("tan", "real_tan"),
    FUNCTION("arcsin", "asin"), FUNCTION("arccos", "acos"), FUNCTION("arctan", "atan"),
    FUNCTION("asin", "asin"), FUNCTION("acos", "acos"), FUNCTION("atan", "atan"),
    FUNCTION("sinh", "sinh"), FUNCTION("cosh", "cosh"), FUNCTION("tanh", "tanh"),
    TEST("isnan", "|"), TEST("isinf", "|"), TEST("isfinite", "&"),
    {"real", 1, GIVES_REAL, {NULL, NULL, "$0", "$0.re"}, NULL},
    {"imag", 1, GIVES_REAL, {NULL, NULL, NULL, "$0.im"}, NULL},
    {"angle", 1, GIVES_REAL, {NULL, NULL, NULL, "atan2($0.im, $0.re)"}, NULL},
    {"conj", 1, GIVES_SAME, {NULL, NULL, "$0", "complex_of($0.re, -$0.im)"}, NULL},
    {0},
};
// clang-format on

const Operation *operation_named(const char *name, int arity) {
    for (const Operation *operation = OPERATIONS; operation->name; operation++) {
        if (strcmp(operation->name, name) == 0 && operation->arity == arity) {
            return operation;
        }
    }
    return NULL;
}

static bool has_code(const Term *term, Kind kind) {
    const bool could_overflow =
        !(term->bounds.low >= -LARGEST_INTEGER && term->bounds.high <= LARGEST_INTEGER);
    return term->operation->code[kind] && !(kind == KIND_INTEGER && could_overflow);
}

bool operation_infer_kind(Term *term, const Term *terms, Error *error) {
    const Operation *operation = term->operation;
    const int first = operation->gives == GIVES_CHOICE;
    Kind given = KIND_TRUTH;
    for (int i = first; i < operation->arity; i++) {
        given = terms[term->operands[i]].kind > given ? terms[term->operands[i]].kind : given;
    }
    term->bounds =
        operation->bounds
            ? widened(operation->bounds(terms[term->operands[first]].bounds,
                                        terms[term->operands[operation->arity - 1]].bounds))
            : (Bounds){0, 1};
    Kind kind = given;
    while (kind < KIND_COMPLEX && !has_code(term, kind)) {
        kind++;
    }
    if (!has_code(term, kind)) {
        return given == KIND_COMPLEX
                   ? FAIL(error, ERROR_INVALID_VALUE,
                          "\"%s\" takes no complex numbers. Use abs, real, imag or angle first.",
                          operation->name)
                   : FAIL(error, ERROR_INVALID_VALUE,
                          "\"%s\" joins comparisons or integers, and binds tighter than a "
                          "comparison. Write (a > 0) %s (b < 1).",
                          operation->name, operation->name);
    }
    term->operand_kind = kind;
    term->kind = operation->gives == GIVES_TRUTH                          ? KIND_TRUTH
                 : operation->gives == GIVES_REAL && kind == KIND_COMPLEX ? KIND_REAL
                                                                          : kind;
    return true;
}
