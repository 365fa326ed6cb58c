// The input is a selection, which is tried on several shapes.

#include "tests/fuzz/fuzz.h"

#include "lib/array/selection.h"
#include "lib/base/numbers.h"

static const Shape SHAPES[] = {{0},
                               {1, {MAX_ELEMENTS}},
                               {2, {1, 100}},
                               {3, {4, 0, 7}},
                               {MAX_DIMS, {2, 3, 1, 5, 64, 9, 1000, 12}}};

static void check_range(Range range, int64_t length) {
    const int64_t last = range.start + (range.count - 1) * range.step;
    REQUIRE(range.step != 0 && range.count >= 0);
    REQUIRE(range.count == 0 ||
            (min64(range.start, last) >= 0 && max64(range.start, last) < length));

    Selection again;
    Error error;
    REQUIRE(selection_parse(range_text(range).text, &(Shape){1, {length}}, &again, &error));
    REQUIRE(memcmp(&again.box.ranges[0], &range, sizeof range) == 0);
}

static void check_selection(const Selection *selection, const Shape *shape) {
    REQUIRE(selection->box.ndim == shape->ndim && selection->ndim <= shape->ndim);
    for (int axis = 0; axis < shape->ndim; axis++) {
        check_range(selection->box.ranges[axis], shape->dims[axis]);
    }
    for (int k = 0; k < selection->ndim; k++) {
        REQUIRE(selection->axes[k] > (k ? selection->axes[k - 1] : -1));
        REQUIRE(selection->axes[k] < shape->ndim);
    }
    const Shape selected = selection_shape(selection);
    REQUIRE(shape_count(&selected) == box_count(&selection->box));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = text_of(data, size);
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        Selection selection;
        Error error = {0};
        if (selection_parse(text, &SHAPES[i], &selection, &error)) {
            check_selection(&selection, &SHAPES[i]);
        } else {
            require_refusal(&error);
        }
    }
    free(text);
    return 0;
}
