#include "lib/base/bearer.h"

#include <ctype.h>
#include <errno.h>

#define LONGEST_FILE 4096

bool bearer_parse(const char *bytes, size_t length, const char *origin, BearerToken *token,
                  Error *error) {
    bool is_word = length <= LONGEST_FILE;
    while (length > 0 && isspace((unsigned char)bytes[length - 1])) {
        length--;
    }
    while (length > 0 && isspace((unsigned char)bytes[0])) {
        bytes++, length--;
    }
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if (byte == 0 || byte > '~') {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "The token in %s is not ASCII text. Save it without UTF-16 or a byte order "
                        "mark.",
                        origin);
        }
        is_word = is_word && byte > ' ';
    }
    if (!is_word || length == 0 || length >= sizeof token->text) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "%s must hold one word of under %zu characters, such as openssl rand -hex 24 "
                    "prints.",
                    origin, sizeof token->text);
    }
    snprintf(token->text, sizeof token->text, "%.*s", (int)length, bytes);
    return true;
}

bool bearer_read(FILE *file, const char *origin, BearerToken *token, Error *error) {
    char bytes[LONGEST_FILE + 1];
    const size_t length = fread(bytes, 1, sizeof bytes, file);
    return ferror(file) ? FAIL_ERRNO(error, errno, "Cannot read the token file %s", origin)
                        : bearer_parse(bytes, length, origin, token, error);
}
