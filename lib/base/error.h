// Failures. A function that can fail returns false (or NULL) and fills the Error it was given.
#pragma once

#include <stdbool.h>

// Each error code with its name and HTTP status. Both are public: clients match on them.
#define ERROR_CODES(X)                                                                             \
    X(MALFORMED_JSON, malformed_json, 400)                                                         \
    X(MALFORMED_NPY, malformed_npy, 400)                                                           \
    X(MALFORMED_VALUE, malformed_value, 400)                                                       \
    X(UNKNOWN_PARAMETER, unknown_parameter, 400)                                                   \
    X(REPEATED_PARAMETER, repeated_parameter, 400)                                                 \
    X(MISSING_PARAMETER, missing_parameter, 400)                                                   \
    X(UNAUTHORIZED, unauthorized, 401)                                                             \
    X(FOREIGN_ORIGIN, foreign_origin, 403)                                                         \
    X(FOREIGN_USER, foreign_user, 403)                                                             \
    X(OUTSIDE_DATA_ROOTS, outside_data_roots, 403)                                                 \
    X(PERMISSION_DENIED, permission_denied, 403)                                                   \
    X(NO_SUCH_ROUTE, no_such_route, 404)                                                           \
    X(NO_SUCH_OP, no_such_op, 404)                                                                 \
    X(NO_SUCH_JOB, no_such_job, 404)                                                               \
    X(NO_SUCH_ARRAY, no_such_array, 404)                                                           \
    X(NO_SUCH_FILE, no_such_file, 404)                                                             \
    X(NO_SUCH_DATASET, no_such_dataset, 404)                                                       \
    X(METHOD_NOT_ALLOWED, method_not_allowed, 405)                                                 \
    X(WOULD_OVERWRITE, would_overwrite, 409)                                                       \
    X(TOO_LARGE, too_large, 413)                                                                   \
    X(INVALID_VALUE, invalid_value, 422)                                                           \
    X(SHAPE_MISMATCH, shape_mismatch, 422)                                                         \
    X(UNSUPPORTED_TYPE, unsupported_type, 422)                                                     \
    X(AMBIGUOUS_DATASET, ambiguous_dataset, 422)                                                   \
    X(AMBIGUOUS_SCAN, ambiguous_scan, 422)                                                         \
    X(UNREADABLE_FILE, unreadable_file, 422)                                                       \
    X(FILE_CHANGED, file_changed, 422)                                                             \
    X(NO_SIGNAL, no_signal, 422)                                                                   \
    X(CANCELLED, cancelled, 500)                                                                   \
    X(QUEUE_FULL, queue_full, 429)                                                                 \
    X(TOO_MANY_CONNECTIONS, too_many_connections, 429)                                             \
    X(OUT_OF_MEMORY, out_of_memory, 507)                                                           \
    X(DISK_FULL, disk_full, 507)                                                                   \
    X(IO, io_error, 500)                                                                           \
    X(DEVICE, device_error, 500)                                                                   \
    X(CRASHED, crashed, 500)                                                                       \
    X(STALLED, stalled, 503)                                                                       \
    X(DEVICE_LOST, device_lost, 503)                                                               \
    X(STOPPING, stopping, 503)

typedef enum {
#define X(CONSTANT, name, status) ERROR_##CONSTANT,
    ERROR_CODES(X)
#undef X
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[1024]; // a sentence: the cause and the remedy
    char field[64];     // the parameter at fault, or empty
    bool is_lasting;    // for a lack of memory: no other job is the cause
} Error;

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

void error_set(Error *error, ErrorCode code, const char *field, const char *format, ...)
    PRINTF_LIKE(4);
// For a failed system call: picks the code from `number` and appends its description.
void error_set_errno(Error *error, int number, const char *format, ...) PRINTF_LIKE(3);
// Sets the error's field, unless it is already set or the code is not the fault of a parameter.
void error_blame(Error *error, const char *field);
const char *error_code_name(ErrorCode code);
// Returns ERROR_IO for NULL, and for an unknown name such as one from a later release.
ErrorCode error_code_named(const char *name);
int error_status(ErrorCode code);

static inline bool failed(void) {
    return false;
}

// Each macro evaluates to false, for `return FAIL(...)`.
#define FAIL(error, code, ...) (error_set(error, code, "", __VA_ARGS__), failed())
#define FAIL_AT(error, code, field, ...) (error_set(error, code, field, __VA_ARGS__), failed())
#define FAIL_ERRNO(error, number, ...) (error_set_errno(error, number, __VA_ARGS__), failed())
#define BLAME(error, field) (error_blame(error, field), failed())
