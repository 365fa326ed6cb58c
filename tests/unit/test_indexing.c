#include "tests/unit/suites.h"

#include "lib/array/layout.h"
#include "lib/base/numbers.h"

static Range random_range(int64_t length) {
    const int64_t step = (1 + random_below(3)) * (random_below(2) ? 1 : -1);
    const int64_t start = random_below(length);
    const int64_t most = step > 0 ? (length - 1 - start) / step + 1 : start / -step + 1;
    return (Range){start, step, 1 + random_below(most)};
}

static bool contains(Range range, int64_t index) {
    for (int64_t i = 0; i < range.count; i++) {
        if (range.start + i * range.step == index) {
            return true;
        }
    }
    return false;
}

static void locating_agrees_with_counting(void **state) {
    (void)state;
    int found = 0;
    for (int trial = 0; trial < 5000; trial++) {
        const Box outer = {1, {random_range(12)}};
        const Box wanted = {1, {random_range(12)}};
        const Range range = wanted.ranges[0];
        bool inside = true;
        for (int64_t i = 0; i < range.count; i++) {
            inside = inside && contains(outer.ranges[0], range.start + i * range.step);
        }
        Box inner;
        assert_int_equal(box_locate(&outer, &wanted, &inner), inside);
        if (inside) {
            const Range back = box_narrow(&outer, &inner).ranges[0];
            assert_int_equal(back.start, range.start);
            assert_int_equal((back.count - 1) * back.step, (range.count - 1) * range.step);
            found++;
        }
    }
    assert_in_range(found, 300, 4000);
}

static void pieces_cover_a_shape_in_order(void **state) {
    (void)state;
    for (int trial = 0; trial < 500; trial++) {
        const Shape shape = {3, {1 + random_below(5), 1 + random_below(5), 1 + random_below(9)}};
        const Layout whole = layout_dense(&shape);
        Pieces pieces = pieces_of(&shape, 1 + random_below(60));
        int64_t covered = 0;
        while (pieces_next(&pieces)) {
            const Layout part = layout_box(&whole, &pieces.box);
            assert_true(layout_is_contiguous(&part));
            assert_int_equal(part.offset, covered);
            assert_int_equal(pieces.first, covered);
            assert_int_equal(box_count(&pieces.box), pieces.count);
            assert_in_range(pieces.count, 1, pieces.most);
            covered += pieces.count;
        }
        assert_int_equal(covered, shape_count(&shape));
    }
}

static void gathering_picks_the_box(void **state) {
    (void)state;
    int32_t indices[4][5][6];
    int32_t picked[4 * 5 * 6];
    for (int i = 0; i < 4 * 5 * 6; i++) {
        indices[i / 30][i / 6 % 5][i % 6] = i;
    }
    const Layout whole = layout_dense(&(Shape){3, {4, 5, 6}});
    for (int trial = 0; trial < 500; trial++) {
        const Box box = {3, {random_range(4), random_range(5), random_range(6)}};
        const Range *r = box.ranges;
        const Layout part = layout_box(&whole, &box);
        layout_gather(picked, indices, &part, sizeof(int32_t));
        for (int64_t n = 0; n < box_count(&box); n++) {
            assert_int_equal(picked[n],
                             indices[r[0].start + n / r[2].count / r[1].count * r[0].step]
                                    [r[1].start + n / r[2].count % r[1].count * r[1].step]
                                    [r[2].start + n % r[2].count * r[2].step]);
        }
    }
}

static void a_range_survives_being_printed(void **state) {
    (void)state;
    for (int trial = 0; trial < 500; trial++) {
        const Range range = random_range(10);
        Selection selection;
        Error error;
        assert_true(selection_parse(range_text(range).text, &(Shape){1, {10}}, &selection, &error));
        assert_int_equal(selection.box.ranges[0].start, range.start);
        assert_int_equal(selection.box.ranges[0].count, range.count);
    }
}

static void enormous_shapes_are_refused(void **state) {
    (void)state;
    Error error;
    assert_true(shape_check(&(Shape){3, {65536, 65536, 65536}}, &error));
    assert_false(shape_check(&(Shape){3, {INT64_MAX, 2, 0}}, &error));
    assert_false(shape_check(&(Shape){2, {GIB * 4, GIB * 4}}, &error));
    assert_int_equal(error.code, ERROR_TOO_LARGE);
}

int test_indexing(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(locating_agrees_with_counting),
        cmocka_unit_test(pieces_cover_a_shape_in_order),
        cmocka_unit_test(gathering_picks_the_box),
        cmocka_unit_test(a_range_survives_being_printed),
        cmocka_unit_test(enormous_shapes_are_refused),
    };
    return cmocka_run_group_tests_name("indexing", tests, NULL, NULL);
}
