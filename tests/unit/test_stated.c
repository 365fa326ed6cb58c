// The gains, shifts and field of view that are read from a scan's file.

#include "tests/unit/device_fixture.h"

#include "lib/scan/choice.h"
#include "lib/scan/stated.h"

#include <hdf5.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DETECTOR "/entry/instrument/detector/"

enum { FRAMES = 7, VIEWS = 4 };

static struct {
    Path folder, path;
    hid_t file;
    Plan plan;
} the;

static void put_dataset(const char *name, hid_t type, hid_t space, const void *values) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    hid_t dataset = H5Dcreate2(the.file, name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(dataset);
    H5Pclose(links);
    H5Sclose(space);
}

static void put_list(const char *name, hsize_t count, const double *values) {
    put_dataset(name, H5T_NATIVE_DOUBLE, H5Screate_simple(1, &count, NULL), values);
}

#define PUT(name, ...) put_list(name, COUNT_OF(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__})

static void put_word(const char *name, const char *word) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(word) + 1);
    put_dataset(name, type, H5Screate(H5S_SCALAR), word);
    H5Tclose(type);
}

static void put_frames(const char *name, hsize_t count) {
    static const uint16_t COUNTS[FRAMES * 4];
    put_dataset(name, H5T_NATIVE_UINT16, H5Screate_simple(3, (hsize_t[]){count, 2, 2}, NULL),
                COUNTS);
}

// A dark, a flat, the views and another flat.
static void put_nxtomo(void) {
    put_frames(DETECTOR "data", FRAMES);
    PUT(DETECTOR "image_key", 2, 1, 0, 0, 0, 0, 1);
}

static int begin(void **state) {
    (void)state;
    the.folder = (Path){"/tmp/tomod-stated-XXXXXX"};
    assert_non_null(mkdtemp(the.folder.text));
    the.path = path_join(the.folder.text, "scan.h5");
    the.file = H5Fcreate(the.path.text, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    the.plan = (Plan){0};
    assert_ok(the.plan.parser = parser_new(&(Monitor){0}, &error));
    return 0;
}

static int end(void **state) {
    (void)state;
    plan_release(&the.plan);
    warnings_clear(&the.plan.warnings);
    parser_free(the.plan.parser);
    return unlink(the.path.text) || rmdir(the.folder.text);
}

static bool read_with(double pixel_um, Stated *stated) {
    Plan *plan = &the.plan;
    Reader *file = NULL;
    Projections scan;
    FieldFrames fields;
    Error refusal;
    H5Fclose(the.file);
    assert_ok(plan_adopt_file(
        plan, file = open_chosen_array(plan->parser, the.path.text, NULL, &plan->warnings, &error),
        &error));
    const ScanSpec spec = {source_of_file("input", file), .angles.range.stop = NAN};
    assert_ok(projections_open(plan, &spec, &scan, &error) &&
              field_frames_open(plan, &spec, &scan, &fields, &error));
    return stated_read(plan, &scan, &fields, (PixelPitch){2 * pixel_um, pixel_um}, stated,
                       &refusal);
}

static Stated read_stated(void) {
    Stated stated;
    assert_true(read_with(1000, &stated));
    return stated;
}

static void expect(const double *got, const double *wanted, int count) {
    assert_non_null(got);
    for (int i = 0; got && i < count; i++) {
        assert_true(fabs(got[i] - wanted[i]) < 1e-5);
    }
}

static void gains_compare_each_view_with_its_interpolated_flat(void **state) {
    (void)state;
    put_nxtomo();
    PUT(DETECTOR "count_time", 9, 1, 2, 2, 2, 2, 1);
    PUT("/entry/control/data", 0, 200, 190, 189, 0, 160, 150);
    const double *gains = read_stated().gains;
    expect(gains, (double[]){2, 2 * 189 / 180.0, 0, 2}, VIEWS);
    assert_true(gains && gains[2] > 0);
}

static void a_monitor_that_counts_includes_the_exposure(void **state) {
    (void)state;
    put_nxtomo();
    PUT(DETECTOR "count_time", 1, 1, 2, 2, 2, 2, 1);
    PUT("/entry/control/data", 0, 100, 200, 190, NAN, 200, 100);
    expect(read_stated().gains, (double[]){2, 1.9, 1.9, 2}, VIEWS);
}

static void placeholders_and_constants_state_nothing(void **state) {
    (void)state;
    put_nxtomo();
    PUT(DETECTOR "count_time", 0.1);
    PUT(DETECTOR "half_acquisition", 0);
    PUT("/entry/control/data", 0, 0, 0, 0, 0, 0, 0);
    PUT("/entry/sample/x_translation", 0, 9, 3, 3.01, 3, 3, 9);
    const Stated stated = read_stated();
    assert_true(!stated.gains && !stated.shifts && stated.half_acquisition == NOT_GIVEN);
}

static void put_aps(const char *word) {
    put_frames("/exchange/data", VIEWS);
    put_frames("/exchange/data_white", 2);
    PUT("/measurement/instrument/detector/exposure_time", 0.3);
    PUT("/process/acquisition/flat_fields/flat_exposure_time", 0.1);
    put_word("/process/acquisition/flat_fields/different_flat_exposure", word);
}

static void the_aps_may_expose_flats_differently(void **state) {
    (void)state;
    put_aps("Different");
    expect(read_stated().gains, (double[]){3, 3, 3, 3}, VIEWS);
}

static void a_flat_exposure_that_is_switched_off_is_ignored(void **state) {
    (void)state;
    put_aps("Same");
    assert_null(read_stated().gains);
}

static void translations_become_rows_and_columns(void **state) {
    (void)state;
    put_nxtomo();
    put_word(DETECTOR "field_of_view", "Half");
    PUT("/entry/sample/x_translation", 50, 50, 7, 7, 10, 6, 50);
    PUT("/entry/sample/y_translation", 0, 0, 1, 5, 1, 1, 0);
    const Stated stated = read_stated();
    expect(stated.shifts, (double[]){0, 0, -2, 0, 0, 3, 0, -1}, 2 * VIEWS);
    assert_int_equal(stated.half_acquisition, GIVEN_TRUE);
}

static void translations_need_a_pixel_size(void **state) {
    (void)state;
    Stated stated;
    put_nxtomo();
    PUT("/entry/sample/x_translation", 0, 0, 7, 7, 10, 6, 0);
    assert_false(read_with(NAN, &stated));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int test_stated(void) {
    const struct CMUnitTest tests[] = {
        TEST(gains_compare_each_view_with_its_interpolated_flat),
        TEST(a_monitor_that_counts_includes_the_exposure),
        TEST(placeholders_and_constants_state_nothing),
        TEST(the_aps_may_expose_flats_differently),
        TEST(a_flat_exposure_that_is_switched_off_is_ignored),
        TEST(translations_become_rows_and_columns),
        TEST(translations_need_a_pixel_size),
    };
    return cmocka_run_group_tests_name("stated", tests, NULL, NULL);
}
