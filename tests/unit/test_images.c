// What the daemon's tests cannot reach: devices without float64.

#include "tests/unit/device_fixture.h"

#include "lib/image/interpolate.h"
#include "lib/measure/moments.h"

#include <math.h>

static Tensor upload(Device *device, const float *values, Shape shape) {
    Buffer *buffer = NULL;
    assert_ok(buffer = buffer_from(device, values, image_bytes(&shape), &error));
    return tensor_dense(buffer, DTYPE_FLOAT32, shape);
}

static Device *open_without_doubles(void) {
    Device *device = open_test_device((DeviceOptions){0});
    device->info.has_doubles = false;
    return device;
}

static void sums_without_doubles(void **state) {
    (void)state;
    enum { COUNT = 3000001 };
    Device *device = open_without_doubles();
    float *values = random_floats(COUNT);
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        values[i] += 10000;
        sum += values[i] - 10000.0;
        squares += pow(values[i] - 10000.0, 2);
    }
    const Tensor tensor = upload(device, values, (Shape){1, {COUNT}});
    Moments moments = {0};
    assert_ok(moments_add(&moments, &tensor, NULL, &error));
    assert_int_equal(moments.count, COUNT);
    assert_true(fabs(moments_mean(&moments) - 10000 - sum / COUNT) < 1e-5);
    assert_true(fabs(moments_deviation(&moments) - sqrt(squares / COUNT - pow(sum / COUNT, 2))) <
                1e-5);
    buffer_free(tensor.buffer);
    free(values);
    device_close(device);
}

static void interpolation_without_doubles(void **state) {
    (void)state;
    enum { SIDE = 50, COUNT = SIDE * SIDE };
    Device *device = open_without_doubles();
    float ramp[COUNT];
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            ramp[y * SIDE + x] = (float)(3 * y - x);
        }
    }
    const Shape shape = {4, {1, 1, SIDE, SIDE}};
    const Tensor image = upload(device, ramp, shape);
    const Tensor out = upload(device, ramp, shape);
    const AffineMap map = {{{1, 0, 0}, {0, 0.5, 0.25}, {0, -0.125, 0.75}}, .offset = {0, 1.5, 7}};
    assert_ok(interpolate_affine(&out, &image, &map, &(Placement){.whole = shape},
                                 &(Sampling){.axes = 2, .order = 1}, &(Monitor){0}, &error));
    float *found = read_floats(out.buffer, COUNT);
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            assert_true(fabs(found[y * SIDE + x] -
                             (3 * (0.5 * y + 0.25 * x + 1.5) - (0.75 * x - 0.125 * y + 7))) < 1e-4);
        }
    }
    free(found);
    buffer_free(out.buffer);
    buffer_free(image.buffer);
    device_close(device);
}

int test_images(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_without_doubles),
                                       cmocka_unit_test(interpolation_without_doubles)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
