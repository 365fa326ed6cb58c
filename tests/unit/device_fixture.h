// Opening the device that TOMOD_DEVICE names, and filling its buffers.
#pragma once

#include "tests/unit/suites.h"

#include "lib/device/buffer.h"
#include "lib/device/open.h"

#include <stdlib.h>

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        Error error;                                                                               \
        if (!(call)) {                                                                             \
            fail_msg("%s", error.message);                                                         \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

Device *open_test_device(DeviceOptions options);
// Uniform in [-1, 1]; free() them.
float *random_floats(int64_t count);
float *read_floats(const Buffer *buffer, int64_t count);
