#include "tests/unit/suites.h"

#include "lib/base/numbers.h"
#include "lib/file/raw_array.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ROW (17 * MIB + 3)
#define ROWS 3
#define HEADER 129

static uint8_t byte_at(int64_t index) {
    return (uint8_t)(1 + index % 251);
}

// Writes rows, last first, to a file of `length`, and says whether they could be mapped.
static bool write_rows(FILE *file, int64_t length) {
    WriteTimes times = {0};
    const RawArray raw = {"rows",           fileno(file),     HEADER,
                          {'u', .size = 1}, {2, {ROWS, ROW}}, .times = &times};
    uint8_t *bytes = test_malloc(ROWS * ROW + HEADER + 1);
    for (int64_t i = 0; i < ROWS * ROW; i++) {
        bytes[i] = byte_at(i);
    }
    assert_int_equal(ftruncate(raw.descriptor, length), 0);
    Error error;
    for (int64_t row = ROWS - 1; row >= 0; row--) {
        const Box box = {2, {range_of(row, 1), range_of(0, ROW)}};
        assert_true(raw_array_write(&raw, &box, bytes + row * ROW, &error));
    }
    const int64_t end = max64(length, HEADER + ROWS * ROW);
    assert_int_equal(lseek(raw.descriptor, 0, SEEK_END), end);
    assert_true(read_exactly(&raw, bytes, end, 0, &error));
    int64_t wrong = 0;
    for (int64_t i = 0; i < end; i++) {
        wrong += bytes[i] != (i >= HEADER && i < HEADER + ROWS * ROW ? byte_at(i - HEADER) : 0);
    }
    assert_int_equal(wrong, 0);
    test_free(bytes);
    fclose(file);
    return !times.cannot_map && times.mapped_rate > 0 && times.plain_rate > 0;
}

static void mapped_and_plain_writes_meet_without_a_seam(void **state) {
    (void)state;
    FILE *file = tmpfile();
    struct statfs system;
    assert_non_null(file);
    assert_int_equal(fstatfs(fileno(file), &system), 0);
    assert_int_equal(write_rows(file, HEADER + ROWS * ROW + 1),
                     system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC);
}

static void a_file_that_is_too_short_is_written_plainly(void **state) {
    (void)state;
    FILE *file = tmpfile();
    assert_non_null(file);
    assert_false(write_rows(file, HEADER + ROWS * ROW - 1));
}

int test_writing(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mapped_and_plain_writes_meet_without_a_seam),
        cmocka_unit_test(a_file_that_is_too_short_is_written_plainly),

    };
    return cmocka_run_group_tests_name("writing", tests, NULL, NULL);
}
