// What the libFuzzer targets share. A broken promise aborts, which libFuzzer reports as a finding.
#pragma once

#include "lib/file/paths.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : report_broken(#condition, __FILE__, __LINE__))

_Noreturn static inline void report_broken(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

// Bad input is the client's fault, and the client is told why.
static inline void require_refusal(const Error *error) {
    REQUIRE(error_status(error->code) / 100 == 4);
    REQUIRE(error->message[0]);
}

// A file with these bytes, under a resolved path. unlink() it.
static inline Path file_of(const void *bytes, size_t size) {
    Path path;
    char name[] = "/tmp/tomod-fuzz-XXXXXX";
    const int descriptor = mkstemp(name);
    REQUIRE(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size &&
            realpath(name, path.text));
    close(descriptor);
    return path;
}

// Up to the first NUL, in a block of just its size, so that a read past its end is seen. free() it.
static inline char *text_of(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    return text;
}
