// The tokenizer and the parser: Python's grammar and precedence, by precedence climbing.

#include "lib/formula/operations.h"

#include <math.h>
#include <string.h>

#define DEEPEST 100
#define LONGEST_NAME 64
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

typedef enum { TOKEN_END, TOKEN_NUMBER, TOKEN_NAME, TOKEN_SIGN } TokenType;

typedef struct {
    TokenType type;
    const char *start, *end;
    char text[LONGEST_NAME + 1];
    Kind kind; // of a number
    double value;
} Token;

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

// Letters that follow a number count as part of it, so that "2x" is one bad number.
static const char *end_of_number(const char *at) {
    while (is_one_of(*at, DIGITS LETTERS ".") ||
           (is_one_of(*at, "+-") && is_one_of(at[-1], "eE"))) {
        at++;
    }
    return at;
}

static const char *end_of_sign(const char *at) {
    static const char *const PAIRS[] = {"**", "//", "<=", ">=", "==", "!="};
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (text_starts_with(at, PAIRS[i])) {
            return at + 2;
        }
    }
    return at + is_one_of(*at, "+-*/%<>&|~(),");
}

static bool read_number(Token *token, Error *error) {
    char digits[sizeof token->text];
    memcpy(digits, token->text, sizeof digits);
    const size_t last = strlen(digits) - 1;
    const bool is_imaginary = digits[last] == 'j';
    digits[last + !is_imaginary] = '\0';
    if (digits[strspn(digits, DIGITS ".eE+-")] || !parse_finite(digits, &token->value) ||
        isinf((float)token->value)) {
        return FAIL(error, ERROR_INVALID_VALUE, "\"%s\" is not a number that float32 can hold.",
                    token->text);
    }
    const bool is_whole = !digits[strspn(digits, DIGITS)] && token->value < 0x1p53;
    token->kind = is_imaginary ? KIND_COMPLEX : is_whole ? KIND_INTEGER : KIND_REAL;
    return true;
}

// Reads the token at or after `from`. After a failure, token->start is where the fault is.
static bool token_read(const char *from, Token *token, Error *error) {
    const char *at = from + strspn(from, " \t\r\n");
    if (is_one_of(*at, DIGITS ".")) {
        *token = (Token){TOKEN_NUMBER, at, .end = end_of_number(at)};
    } else if (is_one_of(*at, LETTERS)) {
        *token = (Token){TOKEN_NAME, at, .end = at + strspn(at, LETTERS DIGITS)};
    } else {
        *token = (Token){*at ? TOKEN_SIGN : TOKEN_END, at, .end = end_of_sign(at)};
    }
    if (token->type == TOKEN_SIGN && token->end == at) {
        return FAIL(error, ERROR_INVALID_VALUE, "%s",
                    *at == '^'   ? "\"^\" is no operator. A power is written with \"**\"."
                    : *at == '=' ? "\"=\" is no operator. Compare with \"==\"."
                    : *at == '[' ? "An expression cannot index. Give the input a \"select\"."
                                 : "This character has no meaning in an expression.");
    }
    if (token->end - at > LONGEST_NAME) {
        return FAIL(error, ERROR_INVALID_VALUE, "A name or a number has at most %d characters.",
                    LONGEST_NAME);
    }
    memcpy(token->text, at, (size_t)(token->end - at));
    return token->type != TOKEN_NUMBER || read_number(token, error);
}

enum { OR = 1, AND, NOT, COMPARISON, BITS_OR, BITS_AND, SUM, PRODUCT, SIGN, POWER };

typedef struct {
    const char *name;
    double value;
} NamedValue;

static const NamedValue CONSTANTS[] = {{"pi", M_PI}, {"e", M_E}, {"nan", NAN}, {"inf", INFINITY}};
static const NamedValue PRECEDENCES[] = {{"or", OR},         {"and", AND},       {"<", COMPARISON},
                                         {"<=", COMPARISON}, {">", COMPARISON},  {">=", COMPARISON},
                                         {"==", COMPARISON}, {"!=", COMPARISON}, {"|", BITS_OR},
                                         {"&", BITS_AND},    {"+", SUM},         {"-", SUM},
                                         {"*", PRODUCT},     {"/", PRODUCT},     {"//", PRODUCT},
                                         {"%", PRODUCT},     {"**", POWER}};

typedef struct {
    Formula *formula;
    const Variables *variables;
    Token token; // the next token
    const char *fault;
    int depth;
    Error *error;
} Parser;

static int precedence_of(const char *sign) {
    for (size_t i = 0; i < COUNT_OF(PRECEDENCES); i++) {
        if (strcmp(PRECEDENCES[i].name, sign) == 0) {
            return (int)PRECEDENCES[i].value;
        }
    }
    return 0;
}

static bool advance(Parser *self) {
    return token_read(self->token.end, &self->token, self->error);
}

static bool next_is(const Parser *self, const char *text) {
    return strcmp(self->token.text, text) == 0;
}

static bool refuse_token(const Parser *self, const char *wanted) {
    return self->token.type == TOKEN_END
               ? FAIL(self->error, ERROR_INVALID_VALUE, "It ends where %s should follow.", wanted)
               : FAIL(self->error, ERROR_INVALID_VALUE, "\"%s\" stands where %s should.",
                      self->token.text, wanted);
}

static int newest(const Parser *self) {
    return self->formula->count - 1;
}

static bool add(Parser *self, Term term) {
    if (self->formula->count == MOST_TERMS) {
        return FAIL(self->error, ERROR_TOO_LARGE,
                    "An expression has at most %d names, numbers and operations.", MOST_TERMS);
    }
    self->formula->terms[self->formula->count++] = term;
    return true;
}

static bool add_literal(Parser *self, Kind kind, double value) {
    return add(self,
               (Term){.variable = -1, .value = value, .kind = kind, .bounds = {value, value}});
}

static bool add_operation(Parser *self, const Token *named, int arity, const int *operands) {
    Term term = {operation_named(named->text, arity), .variable = -1};
    memcpy(term.operands, operands, arity * sizeof *operands);
    const bool ok =
        operation_infer_kind(&term, self->formula->terms, self->error) && add(self, term);
    self->fault = ok ? NULL : named->start;
    return ok;
}

static bool add_variable(Parser *self, int index) {
    const DType dtype = self->variables->dtypes[index];
    return add(self, (Term){.variable = index,
                            .kind = kind_of(dtype),
                            .bounds = {dtype_least(dtype), dtype_greatest(dtype)}});
}

static bool add_named(Parser *self, const Token *name) {
    char names[600] = "";
    for (int i = 0; i < self->variables->count; i++) {
        if (strcmp(self->variables->names[i], name->text) == 0) {
            return add_variable(self, i);
        }
        text_append(names, sizeof names, "%s%s", i ? ", " : "", self->variables->names[i]);
    }
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++) {
        if (strcmp(CONSTANTS[i].name, name->text) == 0) {
            return add_literal(self, KIND_REAL, CONSTANTS[i].value);
        }
    }
    self->fault = name->start;
    return FAIL(self->error, ERROR_INVALID_VALUE, "\"%s\" is none of the inputs, which are: %s.",
                name->text, names);
}

static bool parse(Parser *self, int min_precedence);

static bool parse_call(Parser *self, const Token *name) {
    NearestName nearest = {.typed = name->text};
    const Operation *operation = OPERATIONS;
    for (; operation->name && strcmp(operation->name, name->text) != 0; operation++) {
        if (operation->name[0] >= 'a' && operation->name[0] <= 'z') {
            nearest_name_offer(&nearest, operation->name);
        }
    }
    if (!operation->name) {
        self->fault = name->start;
        return FAIL(self->error, ERROR_INVALID_VALUE,
                    "There is no function \"%s\". Did you mean \"%s\"?", name->text, nearest.best);
    }
    int operands[3];
    for (int i = 0; i < operation->arity; i++) {
        if (!advance(self) || !parse(self, OR)) {
            return false;
        }
        operands[i] = newest(self);
        const bool is_last = i == operation->arity - 1;
        if (next_is(self, is_last ? "," : ")")) {
            return FAIL(self->error, ERROR_INVALID_VALUE, "\"%s\" takes %d argument%s.", name->text,
                        operation->arity, operation->arity > 1 ? "s" : "");
        }
        if (!next_is(self, is_last ? ")" : ",")) {
            return refuse_token(self, is_last ? "\")\"" : "\",\"");
        }
    }
    return add_operation(self, name, operation->arity, operands) && advance(self);
}

// A negative number is one literal, so that one kernel serves both signs.
static bool add_unary(Parser *self, const Token *sign) {
    const Term operand = self->formula->terms[newest(self)];
    if (sign->text[0] == '-' && !operand.operation && operand.variable < 0) {
        self->formula->count--;
        return add_literal(self, operand.kind, -operand.value);
    }
    return add_operation(self, sign, 1, (int[]){newest(self)});
}

static bool parse_operand(Parser *self) {
    Token token = self->token;
    if (next_is(self, "(")) {
        return advance(self) && parse(self, OR) &&
               (next_is(self, ")") || refuse_token(self, "\")\"")) && advance(self);
    }
    if (next_is(self, "+")) {
        return advance(self) && parse(self, SIGN);
    }
    if (next_is(self, "-") || next_is(self, "~") || next_is(self, "not")) {
        const int min_precedence = next_is(self, "not") ? NOT : SIGN;
        if (next_is(self, "~")) { // logical, not bitwise, since uploaded booleans are uint8
            memcpy(token.text, "not", sizeof "not");
        }
        return advance(self) && parse(self, min_precedence) && add_unary(self, &token);
    }
    if (token.type == TOKEN_NUMBER) {
        return add_literal(self, token.kind, token.value) && advance(self);
    }
    if (token.type != TOKEN_NAME || precedence_of(token.text)) {
        return refuse_token(self, "a name or a number");
    }
    return advance(self) &&
           (next_is(self, "(") ? parse_call(self, &token) : add_named(self, &token));
}

static bool add_binary(Parser *self, Token sign, int left) {
    const Term *right = &self->formula->terms[newest(self)];
    if (precedence_of(sign.text) == POWER && right->value == 2 && right->kind != KIND_COMPLEX) {
        self->formula->count--; // a product is faster and exact, and takes complex numbers
        sign.text[1] = '\0';
    }
    return add_operation(self, &sign, 2, (int[]){left, newest(self)});
}

static bool parse(Parser *self, int min_precedence) {
    if (++self->depth > DEEPEST) {
        return FAIL(self->error, ERROR_TOO_LARGE, "An expression nests at most %d deep.", DEEPEST);
    }
    bool ok = parse_operand(self);
    for (int last = 0; ok && precedence_of(self->token.text) >= min_precedence;) {
        const Token sign = self->token;
        const int precedence = precedence_of(sign.text);
        const int left = newest(self);
        if (precedence == COMPARISON && last == COMPARISON) {
            return FAIL(self->error, ERROR_INVALID_VALUE,
                        "Comparisons do not chain. Write (0 < x) & (x < 1).");
        }
        ok = advance(self) && parse(self, precedence == POWER ? SIGN : precedence + 1) &&
             add_binary(self, sign, left);
        last = precedence;
    }
    self->depth--;
    return ok;
}

bool formula_parse(Formula *formula, const char *text, const Variables *variables, Error *error) {
    Parser self = {formula, variables, {.end = text}, .error = error};
    formula->count = 0;
    if (advance(&self) && parse(&self, OR) &&
        (self.token.type == TOKEN_END || refuse_token(&self, "an operator"))) {
        return true;
    }
    const char *fault = self.fault ? self.fault : self.token.start;
    return FAIL(error, error->code, "The expression fails at character %d, \"%.20s\". %s",
                (int)(fault - text) + 1, fault, error->message);
}

bool formula_check_name(const char *name, Error *error) {
    Token token;
    return (token_read(name, &token, error) && token.type == TOKEN_NAME &&
            strcmp(token.text, name) == 0 && !precedence_of(name) && strcmp(name, "not") != 0) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "\"%.80s\" cannot name an input. Use up to %d letters, digits and _, begin with a "
                "letter, and avoid and, or and not.",
                name, LONGEST_NAME);
}

DType formula_dtype(const Formula *formula) {
    const Term *result = &formula->terms[formula->count - 1];
    const Bounds bounds = result->bounds;
    if (result->kind == KIND_INTEGER && bounds.low >= INT32_MIN && bounds.high <= INT32_MAX) {
        return DTYPE_INT32;
    }
    if (result->kind == KIND_INTEGER && bounds.low >= 0 && bounds.high <= UINT32_MAX) {
        return DTYPE_UINT32;
    }
    return result->kind == KIND_TRUTH     ? DTYPE_UINT8
           : result->kind == KIND_COMPLEX ? DTYPE_COMPLEX64
                                          : DTYPE_FLOAT32;
}
