#include "tests/unit/device_fixture.h"

#include "lib/base/system.h"

Device *open_test_device(DeviceOptions options) {
    const char *wanted = getenv("TOMOD_DEVICE");
    options.wanted = wanted ? wanted : "auto";
    Device *device = NULL;
    assert_ok(device = device_open(&options, &error));
    return device;
}

float *random_floats(int64_t count) {
    float *values = NULL;
    assert_ok(values = allocate(count, sizeof *values, &error));
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)(random_below(20001) - 10000) / 10000;
    }
    return values;
}

float *read_floats(const Buffer *buffer, int64_t count) {
    float *values = random_floats(count);
    assert_ok(buffer_read(buffer, values, count * (int64_t)sizeof *values, &error));
    return values;
}
