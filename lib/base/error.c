#include "lib/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, ErrorCode code, const char *field, const char *format, ...) {
    Error fresh = {.code = code}; // the arguments may point into *error
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    snprintf(fresh.field, sizeof fresh.field, "%s", field);
    *error = fresh;
}

static ErrorCode code_of_errno(int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
        return ERROR_NO_SUCH_FILE;
    case EACCES:
    case EPERM:
    case EROFS:
        return ERROR_PERMISSION_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return ERROR_DISK_FULL;
    case ENOMEM:
        return ERROR_OUT_OF_MEMORY;
    case ENAMETOOLONG:
    case EISDIR:
        return ERROR_INVALID_VALUE;
    default:
        return ERROR_IO;
    }
}

void error_set_errno(Error *error, int number, const char *format, ...) {
    char action[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    char reason[128];
    error_set(error, code_of_errno(number), "", "%s: %s.", action,
              strerror_r(number, reason, sizeof reason));
}

void error_blame(Error *error, const char *field) {
    bool blameless = error->code == ERROR_CANCELLED || error->code == ERROR_OUT_OF_MEMORY ||
                     error->code == ERROR_DEVICE;
    if (!error->field[0] && !blameless) {
        snprintf(error->field, sizeof error->field, "%s", field);
    }
}

static const struct {
    const char *name;
    int status;
} CODES[] = {
#define X(CONSTANT, name, status) {#name, status},
    ERROR_CODES(X)
#undef X
};

ErrorCode error_code_named(const char *name) {
    for (ErrorCode code = 0; name && code < sizeof CODES / sizeof *CODES; code++) {
        if (strcmp(CODES[code].name, name) == 0) {
            return code;
        }
    }
    return ERROR_IO;
}

int error_status(ErrorCode code) {
    return CODES[code].status;
}

const char *error_code_name(ErrorCode code) {
    return CODES[code].name;
}
