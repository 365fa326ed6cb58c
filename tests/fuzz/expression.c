// The input is an expression over one variable of each type.

#include "tests/fuzz/fuzz.h"

#include "lib/formula/generate.h"
#include "lib/formula/operations.h"

// No name may reach the kernel, whose own text has no Q and no Z.
static const Variables VARIABLES = {8,
                                    {"Q", "Q1", "Q2", "Q4", "Z1", "Z2", "Z4", "Z"},
                                    {DTYPE_FLOAT32, DTYPE_UINT8, DTYPE_UINT16, DTYPE_UINT32,
                                     DTYPE_INT8, DTYPE_INT16, DTYPE_INT32, DTYPE_COMPLEX64}};

static void check_term(const Formula *formula, int index) {
    const Term *term = &formula->terms[index];
    REQUIRE(term->variable >= -1 && term->variable < VARIABLES.count);
    if (!term->operation) {
        return;
    }
    REQUIRE(term->operation->code[term->operand_kind]);
    for (int i = 0; i < term->operation->arity; i++) {
        const bool chooses = i == 0 && term->operation->gives == GIVES_CHOICE;
        REQUIRE(term->operands[i] >= 0 && term->operands[i] < index);
        REQUIRE(chooses || formula->terms[term->operands[i]].kind <= term->operand_kind);
    }
}

// An overflow or a division by zero here, which the sanitizer reports, would be one in the kernel.
static int64_t operate(const Operation *operation, int64_t a, int64_t b, int64_t c) {
    const char *name = operation->name;
    if (name[0] == '/' || name[0] == '%') {
        REQUIRE(b > 0);
        const int64_t rest = a % b + (a % b < 0 ? b : 0);
        return name[0] == '%' ? rest : (a - rest) / b;
    }
    return name[0] == '+'                  ? a + b
           : name[0] == '-'                ? (operation->arity == 1 ? -a : a - b)
           : name[0] == '*'                ? a * b
           : name[0] == '&'                ? a & b
           : name[0] == '|'                ? a | b
           : text_starts_with(name, "min") ? min64(a, b)
           : text_starts_with(name, "max") ? max64(a, b)
           : strcmp(name, "abs") == 0      ? max64(a, -a)
           : strcmp(name, "clip") == 0     ? clamp64(a, b, c)
           : strcmp(name, "where") == 0    ? (a ? b : c)
                                           : a;
}

// The bounds pick the output's type and rule out overflow, so they must hold. Bit i of `corner`
// puts the variable or the truth that is term i, modulo 64, at its upper end.
static void check_bounds(const Formula *formula, uint64_t corner) {
    int64_t values[MOST_TERMS] = {0};
    for (int i = 0; i < formula->count; i++) {
        const Term *term = &formula->terms[i];
        const bool is_high = corner >> i % 64 & 1;
        if (term->kind != KIND_INTEGER) {
            values[i] = is_high;
            continue;
        }
        values[i] = term->operation ? operate(term->operation, values[term->operands[0]],
                                              values[term->operands[1]], values[term->operands[2]])
                                    : (int64_t)(is_high ? term->bounds.high : term->bounds.low);
        REQUIRE(values[i] >= (int64_t)term->bounds.low && values[i] <= (int64_t)term->bounds.high);
    }
}

static void check_source(const Formula *formula) {
    Tensor inputs[MOST_VARIABLES];
    for (int i = 0; i < VARIABLES.count; i++) {
        inputs[i] = (Tensor){.dtype = VARIABLES.dtypes[i]};
    }
    Error error;
    char *source =
        formula_generate(formula, formula_dtype(formula), inputs, VARIABLES.count, &error);
    REQUIRE(source && !strpbrk(source, "$QZ{}"));
    int depth = 0;
    int statements = 0;
    for (const char *at = source; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        statements += *at == ';';
        REQUIRE(depth >= 0 && (depth == 0 || *at != '\n'));
    }
    REQUIRE(statements == formula->count);
    free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint64_t CORNERS[] = {0, UINT64_MAX, 0x5555555555555555, 0x9e3779b97f4a7c15};
    static Formula formula;
    char *text = text_of(data, size);
    Error error = {0};
    if (formula_parse(&formula, text, &VARIABLES, &error)) {
        REQUIRE(formula.count >= 1 && formula.count <= MOST_TERMS);
        for (int i = 0; i < formula.count; i++) {
            check_term(&formula, i);
        }
        for (size_t i = 0; i < COUNT_OF(CORNERS); i++) {
            check_bounds(&formula, CORNERS[i]);
        }
        check_source(&formula);
    } else {
        require_refusal(&error);
    }
    free(text);
    return 0;
}
