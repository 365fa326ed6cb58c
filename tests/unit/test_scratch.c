#include "tests/unit/suites.h"

#include "lib/base/numbers.h"
#include "lib/io/scratch.h"
#include "lib/io/unpack.h"

#include <stdio.h>

#define FRAMES 3
#define COLUMNS 1000
#define BAND_ROWS (BAND_BYTES / (COLUMNS * (int64_t)sizeof(float)))

static int packed_reads;

// Each element is its own index.
static float value_at(const Shape *shape, const Box *box, int64_t index) {
    int64_t value = 0;
    int64_t stride = 1;
    for (int axis = box->ndim - 1; axis >= 0; axis--) {
        const Range range = box->ranges[axis];
        value += (range.start + index % range.count * range.step) * stride;
        index /= range.count;
        stride *= shape->dims[axis];
    }
    return (float)value;
}

static bool read_packed(const FileArray *file, const Box *box, void *dense, Error *error) {
    (void)error;
    for (int64_t i = 0; i < box_count(box); i++) {
        ((float *)dense)[i] = value_at(&file->shape, box, i);
    }
    packed_reads++;
    return true;
}

// In one thread, for want of room.
static FileArray unpacked_frames(int64_t rows) {
    FileArray file = {.dtype = DTYPE_FLOAT32,
                      .shape = {3, {FRAMES, rows, COLUMNS}},
                      .grain = {3, {1, rows, COLUMNS}},
                      .axes = {0, 1, 2},
                      .read = read_packed,
                      .raw.stored = stored_type_of(DTYPE_FLOAT32)};
    Error error;
    FileArray *scratch = file_array_scratch(P_tmpdir, file.dtype, &file.shape, MOST_STRATA, &error);
    assert_non_null(scratch);
    assert_true(
        unpack_to_scratch(&file, &(Unpacking){.box = box_all(&file.shape)}, scratch, &error));
    return file;
}

static Box rows_of(const FileArray *file, Range rows) {
    Box box = box_all(&file->shape);
    box.ranges[1] = rows;
    return box;
}

// Checks the values either way.
static bool comes_from_scratch(const FileArray *file, Box box) {
    float *values = test_malloc((size_t)box_count(&box) * sizeof *values);
    Error error;
    packed_reads = 0;
    assert_true(file_array_read(file, &box, values, &error));
    int64_t wrong = 0;
    for (int64_t i = 0; i < box_count(&box); i++) {
        wrong += values[i] != value_at(&file->shape, &box, i);
    }
    test_free(values);
    assert_int_equal(wrong, 0);
    assert_int_equal(file_is_packed(file, &box), packed_reads > 0);
    return packed_reads == 0;
}

static void strata_meet_without_a_seam(void **state) {
    (void)state;
    const int64_t most = MOST_STRATA * BAND_ROWS;
    const int64_t heights[] = {BAND_ROWS, BAND_ROWS + 1, most, most + 1};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        FileArray file = unpacked_frames(heights[i]);
        assert_int_equal(file.unpacked->raw.strata != NULL, heights[i] > BAND_ROWS);
        Box box = box_all(&file.shape);
        assert_true(comes_from_scratch(&file, box));
        box.ranges[1] = (Range){heights[i] - 1, -3, heights[i] / 3};
        box.ranges[2] = (Range){1, 7, COLUMNS / 7};
        assert_true(comes_from_scratch(&file, box));
        file_array_close(file.unpacked);
    }
}

static void rows_that_were_freed_are_decompressed_again(void **state) {
    (void)state;
    FileArray file = unpacked_frames(5 * BAND_ROWS);
    const Box backwards = rows_of(&file, (Range){3 * BAND_ROWS, -1, BAND_ROWS + 2});
    unpack_keep_only(&file, &backwards);
    assert_true(comes_from_scratch(&file, rows_of(&file, range_of(BAND_ROWS, 3 * BAND_ROWS))));
    assert_false(comes_from_scratch(&file, rows_of(&file, range_of(BAND_ROWS - 1, 2))));
    assert_false(comes_from_scratch(&file, rows_of(&file, range_of(4 * BAND_ROWS - 1, 2))));
    file_array_close(file.unpacked);
}

int test_scratch(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strata_meet_without_a_seam),
        cmocka_unit_test(rows_that_were_freed_are_decompressed_again),
    };
    return cmocka_run_group_tests_name("scratch", tests, NULL, NULL);
}
