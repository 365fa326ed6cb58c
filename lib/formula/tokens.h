// Cuts the text of a formula into numbers, names and signs.
#pragma once

#include "lib/formula/formula.h"

#define LONGEST_NAME 64

typedef enum { TOKEN_END, TOKEN_NUMBER, TOKEN_NAME, TOKEN_SIGN } TokenType;

typedef struct {
    TokenType type;
    const char *start, *end;
    char text[LONGEST_NAME + 1];
    Kind kind; // of a number
    double value;
} Token;

// The token at or after `from`. After a failure its start is where the fault is.
bool token_read(const char *from, Token *token, Error *error);
