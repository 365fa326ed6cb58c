#include "lib/formula/generate.h"

#include "lib/formula/operations.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const KINDS[] = {"Truth", "Integer", "Real", "Complex"};

static void write_operand(FILE *source, const Formula *formula, int index, Kind wanted) {
    const Kind kind = formula->terms[index].kind;
    if (kind == wanted) {
        fprintf(source, "t%d", index);
    } else {
        fprintf(source, "%s_from_%s(t%d)", KINDS[wanted], KINDS[kind], index);
    }
}

static void write_operation(FILE *source, const Formula *formula, const Term *term) {
    for (const char *code = term->operation->code[term->operand_kind]; *code; code++) {
        if (*code != '$') {
            fputc(*code, source);
            continue;
        }
        const int which = *++code - '0';
        const bool chooses = which == 0 && term->operation->gives == GIVES_CHOICE;
        write_operand(source, formula, term->operands[which],
                      chooses ? KIND_TRUTH : term->operand_kind);
    }
}

static void write_macros(FILE *source, const Formula *formula, DType out, const Tensor *inputs,
                         int count) {
    fprintf(source, "#define Output %s\n#define write_output write_%s\n#define EACH_INPUT(X)",
            kernel_type(out), kernel_type(out));
    for (int i = 0; i < count; i++) {
        fprintf(source, " X(%d, %s, %s)", i, kernel_type(inputs[i].dtype),
                KINDS[kind_of(inputs[i].dtype)]);
    }
    fputs("\n#define TERMS", source);
    for (int i = 0; i < formula->count; i++) {
        const Term *term = &formula->terms[i];
        fprintf(source, " \\\n    const %s t%d = ", KINDS[term->kind], i);
        if (term->operation) {
            write_operation(source, formula, term);
        } else if (term->variable >= 0) {
            fprintf(source, "value%d", term->variable);
        } else {
            fprintf(source, "%s_literal(literals[%d])", KINDS[term->kind], i);
        }
        fputc(';', source);
    }
    fputs("\n#define RESULT ", source);
    write_operand(source, formula, formula->count - 1, kind_of(out));
    fputc('\n', source);
}

char *formula_generate(const Formula *formula, DType out, const Tensor *inputs, int count,
                       Error *error) {
    char *text = NULL;
    size_t length = 0;
    FILE *source = open_memstream(&text, &length);
    if (source) {
        write_macros(source, formula, out, inputs, count);
    }
    if (!source || (ferror(source) | fclose(source)) != 0) {
        free(text);
        error_set_errno(error, ENOMEM, "Cannot write a kernel");
        return NULL;
    }
    return text;
}
