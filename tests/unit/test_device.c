#include "tests/unit/device_fixture.h"

#include "lib/base/numbers.h"
#include "lib/base/turn.h"
#include "lib/device/fft.h"
#include "lib/device/launch.h"
#include "lib/device/runs.h"

#include <complex.h>
#include <math.h>
#include <string.h>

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

static bool keep_first_progress(void *first, double fraction) {
    *(double *)first = *(double *)first > 0 ? *(double *)first : fraction;
    return true;
}

// Checks that each group runs once, and returns the number of groups in the first part.
static long divide_a_launch(Device *device, int axis, int64_t asked_for) {
    const Launch launch = {"device/common.cl", "tally", .groups = {7, 5, 11}, .items = {2},
                           .preamble = "kernel void tally(global float *runs) {"
                                       "runs[(get_global_id(2) * 5 + get_global_id(1)) * 14 +"
                                       "get_global_id(0)]++; }"};
    const int64_t groups = launch.groups[0] * launch.groups[1] * launch.groups[2];
    Buffer *buffer = NULL;
    assert_ok(buffer = buffer_new(device, 2 * groups * (int64_t)sizeof(float), &error));
    assert_ok(buffer_zero(buffer, &error));
    double first = 0;
    const Division division = {axis, ((double)asked_for - 0.5) / (double)groups,
                               &(Monitor){keep_first_progress, &first, .span = 1}};
    assert_ok(
        launch_divided(device, &launch, division, &(KernelArgument)ARG_BUFFER(buffer), 1, &error));
    float *runs = read_floats(buffer, 2 * groups);
    for (int64_t i = 0; i < 2 * groups; i++) {
        assert_true(runs[i] == 1);
    }
    free(runs);
    buffer_free(buffer);
    return lround(first * (double)groups);
}

// One row of tiles can take a CPU seconds, and a job stops only between parts.
static void a_cpu_divides_a_launch_along_every_axis(void **state) {
    (void)state;
    Device *device = open_test_device((DeviceOptions){0});
    device->info.compute_units = 2;
    device->info.is_gpu = false;
    assert_int_equal(divide_a_launch(device, 1, 1), 2);
    assert_int_equal(divide_a_launch(device, 1, 20), 3 * 7);
    assert_int_equal(divide_a_launch(device, 1, 100), 2 * 11 * 7);
    assert_int_equal(divide_a_launch(device, 0, 3), 3);
    device->info.is_gpu = true;
    assert_int_equal(divide_a_launch(device, 1, 1), 11 * 7);
    assert_int_equal(divide_a_launch(device, 0, 100), 2 * 5 * 11);
    device->info.launch_items = 7; // Three groups of two items fit.
    assert_int_equal(divide_a_launch(device, 0, 385), 3 * 5 * 11);
    device_close(device);
}

static void do_nothing(void *context) {
    (void)context;
}

static bool count_pauses(void *count) {
    return ++*(int *)count;
}

static void a_cpu_pauses_in_a_long_fill(void **state) {
    (void)state;
    Device *device = open_test_device((DeviceOptions){0});
    const int64_t count = 17 * MIB;
    Buffer *buffer = NULL;
    assert_ok(buffer = buffer_new(device, count * (int64_t)sizeof(float), &error));
    assert_ok(buffer_zero(buffer, &error));
    int pauses = 0;
    turn_adopt(&(Scheduler){{.context = &pauses}, do_nothing, do_nothing, .is_up = count_pauses});
    assert_ok(buffer_fill(buffer, 1, range_of(3, count - 5), &error));
    turn_adopt(NULL);
    assert_int_equal(pauses, device->info.is_gpu ? 0 : 3);
    float *values = read_floats(buffer, count);
    for (int64_t i = 0; i < count; i++) {
        assert_true(values[i] == (i >= 3 && i < count - 2));
    }
    free(values);
    buffer_free(buffer);
    device_close(device);
}

static void a_kernel_that_counts_groups_must_be_declared_indivisible(void **state) {
    (void)state;
    Device *device = open_test_device((DeviceOptions){0});
    const Tiling tiling = tiling_of(device, 1, 1, 1, "%s", tensor_input_option(DTYPE_FLOAT32));
    const Launch launch = {"measure/histogram.cl", "count", .options = tiling.options.text};
    Error refusal;
    assert_false(launch_kernel(device, &launch, NULL, 0, &refusal));
    assert_non_null(strstr(refusal.message, "needs_an_indivisible_launch"));
    device_close(device);
}

int test_device(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_budget_holds_and_the_pool_gives_way),
        cmocka_unit_test(a_cpu_divides_a_launch_along_every_axis),
        cmocka_unit_test(a_kernel_that_counts_groups_must_be_declared_indivisible),
        cmocka_unit_test(a_cpu_pauses_in_a_long_fill),
        cmocka_unit_test(both_libraries_compute_the_dft),
    };
    return cmocka_run_group_tests_name("device", tests, NULL, NULL);
}
