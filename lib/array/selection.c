#include "lib/array/selection.h"

#include "lib/base/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// One comma-separated term of a selection.
typedef struct {
    int64_t numbers[3]; // start, stop, step
    bool given[3];
    bool is_ellipsis;
    int colons;
} Term;

Selection selection_all(const Shape *shape) {
    Selection selection = {.box = box_all(shape), .ndim = shape->ndim};
    for (int axis = 0; axis < shape->ndim; axis++) {
        selection.axes[axis] = axis;
    }
    return selection;
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

// Returns the text after the term, or NULL if no term begins at `at`.
static const char *parse_term(const char *at, Term *term) {
    *term = (Term){0};
    if (text_starts_with(at, "...")) {
        term->is_ellipsis = true;
        return skip_spaces(at + 3);
    }
    for (;;) {
        if (isdigit((unsigned char)at[*at == '-' || *at == '+'])) {
            char *end = NULL;
            term->numbers[term->colons] =
                clamp64(strtoll(at, &end, 10), -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
            term->given[term->colons] = true;
            at = skip_spaces(end);
        }
        if (*at != ':' || term->colons == 2) {
            return term->colons || term->given[0] ? at : NULL;
        }
        term->colons++;
        at = skip_spaces(at + 1);
    }
}

static Range slice_range(const Term *term, int64_t length) {
    int64_t step = term->given[2] ? term->numbers[2] : 1;
    int64_t low = step > 0 ? 0 : -1;
    int64_t high = length + low;
    int64_t ends[2] = {step > 0 ? low : high, step > 0 ? high : low};
    for (int k = 0; k < 2; k++) {
        if (term->given[k]) {
            ends[k] = clamp64(term->numbers[k] + (term->numbers[k] < 0 ? length : 0), low, high);
        }
    }
    int64_t span = step > 0 ? ends[1] - ends[0] : ends[0] - ends[1];
    int64_t count = span > 0 ? divide_up(span, llabs(step)) : 0;
    return (Range){count ? ends[0] : 0, count > 1 ? step : 1, count};
}

static bool parse_terms(const char *text, Term terms[MAX_DIMS + 2], int *count, Error *error) {
    bool has_ellipsis = false;
    *count = 0;
    for (const char *at = skip_spaces(text); *at && *count < MAX_DIMS + 2;) {
        Term *term = &terms[(*count)++];
        at = parse_term(at, term);
        if (!at || (*at && *at != ',') || (term->is_ellipsis && has_ellipsis) ||
            (term->given[2] && term->numbers[2] == 0)) {
            return FAIL(error, ERROR_MALFORMED_VALUE,
                        "\"%.100s\" is not a selection. Write indices or start:stop:step slices "
                        "(step not 0) between commas, as in \"0:100:2,5,:\".",
                        text);
        }
        has_ellipsis = has_ellipsis || term->is_ellipsis;
        at = skip_spaces(at + (*at == ','));
    }
    return true;
}

bool selection_parse(const char *text, const Shape *shape, Selection *selection, Error *error) {
    Term terms[MAX_DIMS + 2];
    int count = 0;
    if (!parse_terms(text, terms, &count, error)) {
        return false;
    }
    int spare = shape->ndim;
    for (int i = 0; i < count; i++) {
        spare -= !terms[i].is_ellipsis;
    }
    if (spare < 0) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "The selection \"%.100s\" has more axes than the shape %s.", text,
                    shape_text(shape).text);
    }
    *selection = (Selection){.box = box_all(shape)};
    int axis = 0;
    for (int i = 0; i < count; i++) {
        const Term *term = &terms[i];
        if (term->is_ellipsis) {
            for (int k = 0; k < spare; k++) {
                selection->axes[selection->ndim++] = axis++;
            }
            continue;
        }
        int64_t length = shape->dims[axis];
        int64_t index = term->numbers[0];
        if (term->colons) {
            selection->box.ranges[axis] = slice_range(term, length);
            selection->axes[selection->ndim++] = axis;
        } else if (index >= -length && index < length) {
            selection->box.ranges[axis] = range_of(index < 0 ? index + length : index, 1);
        } else {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "Index %" PRId64 " is outside axis %d of the shape %s.", index, axis,
                        shape_text(shape).text);
        }
        axis++;
    }
    while (axis < shape->ndim) {
        selection->axes[selection->ndim++] = axis++;
    }
    return true;
}

ShortText range_text(Range range) {
    const int64_t stop = range.start + range.count * range.step;
    return stop >= 0 ? short_text("%" PRId64 ":%" PRId64 ":%" PRId64, range.start, stop, range.step)
                     : short_text("%" PRId64 "::%" PRId64, range.start, range.step);
}

Shape selection_shape(const Selection *selection) {
    Shape shape = {.ndim = selection->ndim};
    for (int k = 0; k < selection->ndim; k++) {
        int axis = selection->axes[k];
        shape.dims[k] = axis == NEW_AXIS ? 1 : selection->box.ranges[axis].count;
    }
    return shape;
}

void selection_narrow(Selection *selection, int axis, Range range) {
    int underlying = selection->axes[axis];
    if (underlying != NEW_AXIS) {
        selection->box.ranges[underlying] = range_narrow(selection->box.ranges[underlying], range);
    }
}

void selection_insert_axis(Selection *selection, int axis) {
    for (int k = selection->ndim++; k > axis; k--) {
        selection->axes[k] = selection->axes[k - 1];
    }
    selection->axes[axis] = NEW_AXIS;
}
