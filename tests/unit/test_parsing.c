#include "tests/unit/suites.h"

#include "lib/array/selection.h"
#include "lib/base/numbers.h"
#include "lib/format/npy/header.h"
#include "lib/formula/formula.h"
#include "server/params/params.h"

#include <stdlib.h>

static void sizes(void **state) {
    (void)state;
    const struct {
        const char *text;
        int64_t bytes;
    } good[] = {{"4096", 4096},
                {"512M", 512 * MIB},
                {"1.5g", 1536 * MIB},
                {"8 GiB", 8 * GIB},
                {"2KB", 2048}};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_bytes(good[i].text, &bytes));
        assert_int_equal(bytes, good[i].bytes);
    }
    const char *bad[] = {"", "G", "-1M", "8X", "1e30", "nan", "8G more"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(parse_bytes(bad[i], &bytes));
    }
    assert_string_equal(format_bytes(1536 * MIB).text, "1.5 GiB");
}

static void bytes_that_are_not_utf8_survive_escaping(void **state) {
    (void)state;
    const char text[] = "\xc3\xa9 \xff \xc0\x80 \xed\xa0\x80 \xf0\x9f\xa6\xb7 \uefe9 \xe2\x82";
    char *escaped = text_escape_bytes(text);
    assert_string_equal(escaped, "\xc3\xa9 \uefff \uefc0\uef80 \uefed\uefa0\uef80 \xf0\x9f\xa6\xb7 "
                                 "\uefee\uefbf\uefa9 \uefe2\uef82");
    text_unescape_bytes(escaped);
    assert_string_equal(escaped, text);
    free(escaped);
}

static void bad_selections(void **state) {
    (void)state;
    const char *bad[] = {",",       "1,,2", "a", "1 2", "1:2:3:4", "::0",
                         "...,...", "1.5",  "-", "5",   "0,0,0"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        Selection selection;
        Error error;
        assert_false(selection_parse(bad[i], &(Shape){2, {5, 5}}, &selection, &error));
    }
}

static void any_selection_stays_inside(void **state) {
    (void)state;
    const char *words[] = {":", ":", ",", "-", "1", "3", "...", " ", "99999999999999999999"};
    const Shape shape = {3, {4, 0, 7}};
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        char text[256] = "";
        for (int64_t count = random_below(9); count > 0; count--) {
            text_append(text, sizeof text, "%s", words[random_below(COUNT_OF(words))]);
        }
        Selection selection;
        Error error;
        if (!selection_parse(text, &shape, &selection, &error)) {
            continue;
        }
        accepted++;
        for (int axis = 0; axis < 3; axis++) {
            const Range range = selection.box.ranges[axis];
            const int64_t last = range.start + (range.count - 1) * range.step;
            assert_true(range.count == 0 || (min64(range.start, last) >= 0 &&
                                             max64(range.start, last) < shape.dims[axis]));
        }
    }
    assert_true(accepted > 2000);
}

static void npy_headers_round_trip_and_survive_damage(void **state) {
    (void)state;
    char bytes[NPY_LONGEST_HEADER] = "";
    NpyHeader header;
    Error error;
    int refused = 0;
    for (int trial = 0; trial < 5000; trial++) {
        const DType dtype = (DType)random_below(DTYPE_COUNT);
        const Shape shape = {(int)random_below(4), {random_below(9), 1000, 7}};
        const int64_t written = npy_header_write(bytes, dtype, &shape);
        int64_t length = 0;
        assert_true(npy_header_length(bytes, &length, &error));
        assert_int_equal(length, written);
        assert_true(npy_header_parse(bytes, length, &header, &error));
        assert_int_equal(header.dtype, dtype);
        assert_string_equal(shape_text(&header.shape).text, shape_text(&shape).text);

        bytes[random_below(70)] = (char)random_below(256);
        refused += !npy_header_length(bytes, &length, &error) ||
                   !npy_header_parse(bytes, length, &header, &error);
    }
    assert_true(refused > 2000);
}

static void an_absent_integer_keeps_its_default_exactly(void **state) {
    (void)state;
    assert_int_equal(param_integer(NULL, "absent", INT64_MAX), INT64_MAX);
    assert_int_equal(param_integer(NULL, "absent", INT64_MAX / 2), INT64_MAX / 2);
}

static void formula_bounds_hold_where_doubles_round(void **state) {
    (void)state;
    const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"1073741824 * 1073741824 - 1 - 1073741824 * 1073741824", -1},
                 {"1073741824 * 1073741824 + 1 - 1073741824 * 1073741824", 1},
                 {"1125899906842624 | 0", 1125899906842624},
                 {"-1125899906842625 | 0", -1125899906842625}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        static Formula formula;
        Error error;
        assert_true(formula_parse(&formula, cases[i].text, &(Variables){0}, &error));
        const Bounds bounds = formula.terms[formula.count - 1].bounds;
        assert_true(bounds.low <= (double)cases[i].value && (double)cases[i].value <= bounds.high);
    }
}

int test_parsing(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),
        cmocka_unit_test(bytes_that_are_not_utf8_survive_escaping),
        cmocka_unit_test(bad_selections),
        cmocka_unit_test(any_selection_stays_inside),
        cmocka_unit_test(npy_headers_round_trip_and_survive_damage),
        cmocka_unit_test(an_absent_integer_keeps_its_default_exactly),
        cmocka_unit_test(formula_bounds_hold_where_doubles_round),
    };
    return cmocka_run_group_tests_name("parsing", tests, NULL, NULL);
}
