// Failures. A function that can fail returns false (or NULL) and fills the Error it was given.
#pragma once

#include <stdbool.h>

// The names are public: clients match on them.
#define ERROR_CODES(X)                                                                             \
    X(MALFORMED_JSON, malformed_json)                                                              \
    X(MALFORMED_NPY, malformed_npy)                                                                \
    X(MALFORMED_VALUE, malformed_value)                                                            \
    X(UNKNOWN_PARAMETER, unknown_parameter)                                                        \
    X(REPEATED_PARAMETER, repeated_parameter)                                                      \
    X(MISSING_PARAMETER, missing_parameter)                                                        \
    X(UNAUTHORIZED, unauthorized)                                                                  \
    X(FOREIGN_ORIGIN, foreign_origin)                                                              \
    X(OUTSIDE_DATA_ROOTS, outside_data_roots)                                                      \
    X(PERMISSION_DENIED, permission_denied)                                                        \
    X(NO_SUCH_ROUTE, no_such_route)                                                                \
    X(NO_SUCH_OP, no_such_op)                                                                      \
    X(NO_SUCH_JOB, no_such_job)                                                                    \
    X(NO_SUCH_ARRAY, no_such_array)                                                                \
    X(NO_SUCH_FILE, no_such_file)                                                                  \
    X(NO_SUCH_DATASET, no_such_dataset)                                                            \
    X(METHOD_NOT_ALLOWED, method_not_allowed)                                                      \
    X(WOULD_OVERWRITE, would_overwrite)                                                            \
    X(TOO_LARGE, too_large)                                                                        \
    X(INVALID_VALUE, invalid_value)                                                                \
    X(SHAPE_MISMATCH, shape_mismatch)                                                              \
    X(UNSUPPORTED_TYPE, unsupported_type)                                                          \
    X(AMBIGUOUS_DATASET, ambiguous_dataset)                                                        \
    X(UNREADABLE_FILE, unreadable_file)                                                            \
    X(FILE_CHANGED, file_changed)                                                                  \
    X(NO_SIGNAL, no_signal)                                                                        \
    X(CANCELLED, cancelled)                                                                        \
    X(QUEUE_FULL, queue_full)                                                                      \
    X(OUT_OF_MEMORY, out_of_memory)                                                                \
    X(DISK_FULL, disk_full)                                                                        \
    X(IO, io_error)                                                                                \
    X(DEVICE, device_error)                                                                        \
    X(STOPPING, stopping)

typedef enum {
#define X(CONSTANT, name) ERROR_##CONSTANT,
    ERROR_CODES(X)
#undef X
} ErrorCode;

typedef struct {
    ErrorCode code;
    char message[1024]; // a sentence: the cause and the remedy
    char field[64];     // the parameter at fault, or empty
} Error;

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

void error_set(Error *error, ErrorCode code, const char *field, const char *format, ...)
    PRINTF_LIKE(4);
// For a failed system call: picks the code from `number` and appends its description.
void error_set_errno(Error *error, int number, const char *format, ...) PRINTF_LIKE(3);
// Names the parameter at fault, unless one is named already or no parameter can be at fault.
void error_blame(Error *error, const char *field);
const char *error_code_name(ErrorCode code);

static inline bool failed(void) {
    return false;
}

// Each is false, for `return FAIL(...)`.
#define FAIL(error, code, ...) (error_set(error, code, "", __VA_ARGS__), failed())
#define FAIL_AT(error, code, field, ...) (error_set(error, code, field, __VA_ARGS__), failed())
#define FAIL_ERRNO(error, number, ...) (error_set_errno(error, number, __VA_ARGS__), failed())
#define BLAME(error, field) (error_blame(error, field), failed())
