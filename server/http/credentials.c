#include "server/http/credentials.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LONGEST_FILE (256 * KIB)

// A secret may be shared through its group, but not with every user.
static FILE *open_file(const char *what, const char *path, bool is_secret, Error *error) {
    FILE *file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0) {
        error_set_errno(error, errno, "Cannot read the %s file %s", what, path);
    } else if (is_secret && S_ISREG(status.st_mode) && (status.st_mode & (S_IROTH | S_IWOTH))) {
        error_set(error, ERROR_PERMISSION_DENIED, "",
                  "Every user may %s the %s file. Run chmod o= %s, and make a new %s if others may "
                  "have seen this one.",
                  status.st_mode & S_IROTH ? "read" : "write", what, path, what);
    } else {
        return file;
    }
    if (file) {
        fclose(file);
    }
    return NULL;
}

static bool read_token(const char *path, BearerToken **token, Error *error) {
    FILE *file = open_file("token", path, true, error);
    if (!file) {
        return false;
    }
    const bool ok =
        (*token = allocate(1, sizeof **token, error)) && bearer_read(file, path, *token, error);
    fclose(file);
    return ok;
}

static bool read_pem(const char *what, const char *path, const char *mark, char **text,
                     Error *error) {
    if (!path[0]) {
        return FAIL(error, ERROR_MISSING_PARAMETER, "TLS needs --tls-%s as well.", what);
    }
    FILE *file = open_file(what, path, strcmp(what, "key") == 0, error);
    if (!file) {
        return false;
    }
    const bool ok = (*text = allocate(LONGEST_FILE + 1, 1, error)) &&
                    (fread(*text, 1, LONGEST_FILE, file) > 0 || !ferror(file) ||
                     FAIL_ERRNO(error, errno, "Cannot read the %s file %s", what, path));
    fclose(file);
    return ok && ((strstr(*text, mark) && !strstr(*text, "ENCRYPTED")) ||
                  FAIL(error, ERROR_INVALID_VALUE,
                       "%s holds no %s in PEM, or one under a passphrase.", path, what));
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
