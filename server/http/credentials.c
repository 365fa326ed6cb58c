#include "server/http/credentials.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_FILE (256 * KIB)
#define LONGEST_TOKEN 1023
#define SPACES " \t\r\n\v\f"

static bool read_text(const char *what, const char *path, char **text, Error *error) {
    FILE *file = fopen(path, "re");
    const bool ok = file && (*text = allocate(LONGEST_FILE + 1, 1, error)) &&
                    (fread(*text, 1, LONGEST_FILE, file) > 0 || !ferror(file));
    const int number = errno;
    if (file) {
        fclose(file);
    }
    return ok || FAIL_ERRNO(error, number, "Cannot read the %s file %s", what, path);
}

static bool read_token(const char *path, char **token, Error *error) {
    if (!read_text("token", path, token, error)) {
        return false;
    }
    const char *word = *token + strspn(*token, SPACES);
    const size_t length = strcspn(word, SPACES);
    const bool is_alone = !word[length + strspn(word + length, SPACES)];
    memmove(*token, word, length);
    (*token)[length] = '\0';
    return (length > 0 && length <= LONGEST_TOKEN && is_alone) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%s must hold one word of under 1024 characters, such as openssl rand -hex 24 "
                "prints.",
                path);
}

static bool read_pem(const char *what, const char *path, const char *mark, char **text,
                     Error *error) {
    if (!path[0]) {
        return FAIL(error, ERROR_MISSING_PARAMETER, "TLS needs --tls-%s as well.", what);
    }
    return read_text(what, path, text, error) &&
           ((strstr(*text, mark) && !strstr(*text, "ENCRYPTED")) ||
            FAIL(error, ERROR_INVALID_VALUE, "%s holds no %s in PEM, or one under a passphrase.",
                 path, what));
}

bool credentials_read(Credentials *credentials, const char *token_file,
                      const char *certificate_file, const char *key_file, Error *error) {
    *credentials = (Credentials){0};
    return (!token_file[0] || read_token(token_file, &credentials->token, error)) &&
           ((!certificate_file[0] && !key_file[0]) ||
            (read_pem("certificate", certificate_file, "CERTIFICATE-----",
                      &credentials->certificate, error) &&
             read_pem("key", key_file, "PRIVATE KEY-----", &credentials->key, error)));
}

void credentials_release(Credentials *credentials) {
    free(credentials->token);
    free(credentials->certificate);
    free(credentials->key);
}
