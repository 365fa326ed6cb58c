#include "lib/formula/tokens.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

// Letters that follow count as part of it, so that "2x" is one bad number.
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

bool token_read(const char *from, Token *token, Error *error) {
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
