#include "tests/unit/device_fixture.h"

#include "lib/base/numbers.h"
#include "lib/device/fft.h"

#include <complex.h>
#include <math.h>

static void the_budget_holds_and_the_pool_gives_way(void **state) {
    (void)state;
    Device *device = open_test_device((DeviceOptions){.memory_limit = MIB});
    Error refusal;
    Buffer *first = buffer_new(device, 600 * KIB, &refusal);
    assert_non_null(first);
    assert_null(buffer_new(device, 600 * KIB, &refusal));
    assert_int_equal(refusal.code, ERROR_OUT_OF_MEMORY);
    buffer_free(first);
    assert_ptr_equal(buffer_new(device, 600 * KIB, &refusal), first);
    buffer_free(first);
    Buffer *larger = buffer_new(device, 900 * KIB, &refusal);
    assert_non_null(larger);
    assert_int_equal(device->budget.used, 900 * KIB);
    buffer_free(larger);
    device_close(device);
}

static void check_fft(FftChoice choice, FftShape shape) {
    Device *device = open_test_device((DeviceOptions){.fft = choice});
    const int64_t count = shape.length * shape.batch;
    float complex *given = (float complex *)random_floats(2 * count);
    Buffer *buffer = NULL;
    assert_ok(buffer = buffer_from(device, given, count * (int64_t)sizeof *given, &error));
    assert_ok(fft_transform(buffer, shape, false, &error));
    float complex *spectra = (float complex *)read_floats(buffer, 2 * count);
    assert_ok(fft_transform(buffer, shape, true, &error));
    float complex *back = (float complex *)read_floats(buffer, 2 * count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t k = i % shape.length;
        double complex sum = 0;
        for (int64_t n = 0; n < shape.length; n++) {
            sum += given[i - k + n] * cexp(-2 * M_PI * I * (double)(n * k) / (double)shape.length);
        }
        assert_true(cabs(spectra[i] - sum) < 1e-4);
        assert_true(cabsf(back[i] / (float)shape.length - given[i]) < 1e-5);
    }
    free(back);
    free(spectra);
    free(given);
    buffer_free(buffer);
    device_close(device);
}

static void both_libraries_compute_the_dft(void **state) {
    (void)state;
    check_fft(FFT_CLFFT, (FftShape){60, 3});
    check_fft(FFT_VKFFT, (FftShape){60, 3});
}

int test_device(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_budget_holds_and_the_pool_gives_way),
        cmocka_unit_test(both_libraries_compute_the_dft),
    };
    return cmocka_run_group_tests_name("device", tests, NULL, NULL);
}
