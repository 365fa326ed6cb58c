#include "tests/unit/suites.h"

#include "lib/base/host_fft.h"
#include "lib/center/center.h"
#include "lib/recon/view_weights.h"

#include <math.h>
#include <stdlib.h>

#define DEGREE (M_PI / 180)

static void host_fft_is_the_sum_that_defines_it(void **state) {
    (void)state;
    enum { LENGTH = 64 };
    double complex given[LENGTH];
    double complex values[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        given[i] = values[i] = (double)random_below(100) + I * (double)random_below(100);
    }
    HostFft fft;
    Error error;
    assert_true(host_fft_plan(&fft, LENGTH, &error));
    host_fft(&fft, values);
    host_fft_release(&fft);
    for (int k = 0; k < LENGTH; k++) {
        double complex sum = 0;
        for (int i = 0; i < LENGTH; i++) {
            sum += given[i] * cexp(-2 * M_PI * I * i * k / LENGTH);
        }
        assert_true(cabs(sum - values[k]) < 1e-9);
    }
}

static void expect_weights(const double *degrees, const double *expected, int count) {
    double angles[8] = {0};
    for (int i = 0; i < count; i++) {
        angles[i] = degrees[i] * DEGREE;
    }
    Error error;
    double *weights = view_weights(angles, count, &error);
    assert_non_null(weights);
    for (int i = 0; i < count; i++) {
        assert_true(fabs(weights[i] / DEGREE - expected[i]) < 1e-9);
    }
    free(weights);
}

static void views_share_the_half_turn(void **state) {
    (void)state;
    expect_weights((double[]){33}, (double[]){180}, 1);
    expect_weights((double[]){0, 60, 120, 180}, (double[]){30, 60, 60, 30}, 4);
    expect_weights((double[]){100, -180, 40}, (double[]){70, 60, 50}, 3);
    expect_weights((double[]){0, 0.01, 0.02, 60, 60.01, 120, 120.01},
                   (double[]){30, 0.01, 29.995, 29.995, 30, 30, 30}, 7);
    expect_weights((double[]){0, 2, 4, 6}, (double[]){2, 2, 2, 2},
                   4); // the rest is a missing wedge
}

static void seams_are_where_opposite_views_meet(void **state) {
    (void)state;
    double angles[360];
    for (int i = 0; i < 360; i++) {
        angles[i] = (i + 20) * DEGREE;
    }
    Seams seams;
    Error error;
    assert_true(seams_choose(angles, 180, &seams, &error));
    assert_int_equal(seams.count, 1);
    assert_int_equal(llabs(seams.views[0] - seams.views[seams.side]), 179);
    assert_true(fabs(seams.gap - DEGREE) < 1e-9);
    assert_true(seams_choose(angles, 360, &seams, &error));
    assert_int_equal(seams.count, 8);
    assert_true(seams.gap < 1e-9);
    assert_false(seams_choose(angles, 1, &seams, &error));
}

int test_signals(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_fft_is_the_sum_that_defines_it),
        cmocka_unit_test(views_share_the_half_turn),
        cmocka_unit_test(seams_are_where_opposite_views_meet),
    };
    return cmocka_run_group_tests_name("signals", tests, NULL, NULL);
}
