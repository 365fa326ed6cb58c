#include "lib/scan/rows.h"

#include <inttypes.h>
#include <stdlib.h>

static bool read_range(const char *field, const char *text, int64_t length, Range *rows,
                       Error *error) {
    Selection selection;
    if (!selection_parse(text, &(Shape){1, {length}}, &selection, error)) {
        return BLAME(error, field);
    }
    *rows = selection.box.ranges[0];
    return rows->count > 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field,
                   "\"%.100s\" selects none of the scan's %" PRId64 " rows.", text, length);
}

// A sweep takes one row, with the rows after it that it is binned with.
static bool choose_sweep_row(const ScanSpec *spec, ScanRows *chosen, Range *rows, Error *error) {
    if (spec->sweep.row && !read_range("row", spec->sweep.row, chosen->all, rows, error)) {
        return false;
    }
    chosen->sweep_row = rows->start + rows->count / 2 * rows->step;
    *rows = range_of(chosen->sweep_row, min64(spec->binning, chosen->all - chosen->sweep_row));
    return true;
}

// From rows in rising order to the first of each bin.
static bool form_bins(Binning *binning, int64_t all, Range *rows, Error *error) {
    if (rows->step == 1 || rows->count == 1) {
        binning->rows = min64(binning->rows, rows->count);
        *rows = (Range){rows->start, binning->rows, rows->count / binning->rows};
        return true;
    }
    rows->count = min64(rows->count, (all - binning->rows - rows->start) / rows->step + 1);
    return rows->step % binning->rows == 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "rows",
                   "With a binning of %" PRId64
                   ", the step of \"rows\" must be 1 or a multiple of that.",
                   binning->columns);
}

static bool choose_slices(const char *text, int64_t count, Range *slices, Error *error) {
    if (!read_range("slices", text ? text : ":", count, slices, error)) {
        return false;
    }
    slices->step = slices->count == 1 ? 1 : slices->step;
    return slices->step > 0 || FAIL_AT(error, ERROR_INVALID_VALUE, "slices",
                                       "\"slices\" must run forwards. Reverse \"rows\" instead.");
}

static Range widen_for_paganin(Range rows, int64_t all, int64_t bin, double length) {
    const int64_t reach = paganin_reach(length / (double)bin);
    const int64_t last = range_last(rows);
    const int64_t before = min64(reach, rows.start / bin);
    const int64_t after = min64(reach, (all - last) / bin - 1);
    return (Range){rows.start - before * bin, bin, before + (last - rows.start) / bin + 1 + after};
}

// The detector's rows in the direction in which the user takes them.
static Range rising_with(bool is_reversed, int64_t all) {
    return is_reversed ? (Range){all - 1, -1, all} : range_of(0, all);
}

static Range counted_along(Range rising, Range rows) {
    return (Range){llabs(rows.start - rising.start), llabs(rows.step), rows.count};
}

bool scan_rows_choose(const ScanSpec *spec, bool has_rays, int64_t all, Binning *binning,
                      ScanRows *chosen, Error *error) {
    *chosen = (ScanRows){.all = all};
    Range rows;
    if (!read_range("rows", spec->rows, all, &rows, error) ||
        (spec->sweep.step > 0 && !has_rays && !choose_sweep_row(spec, chosen, &rows, error))) {
        return false;
    }
    // From here on, rows are counted in the direction in which the user takes them.
    chosen->is_reversed = rows.step < 0;
    const Range rising = rising_with(chosen->is_reversed, all);
    rows = counted_along(rising, rows);
    if (!form_bins(binning, all, &rows, error) ||
        !choose_slices(spec->slices, rows.count, &chosen->slices, error)) {
        return false;
    }
    chosen->of_volume = range_narrow(rising, rows);
    chosen->given = range_narrow(chosen->of_volume, chosen->slices);
    return true;
}

void scan_rows_widen(const ScanSpec *spec, double phase_length, const Preparation *preparation,
                     ScanRows *chosen) {
    const int64_t all = chosen->all;
    const Range rising = rising_with(chosen->is_reversed, all);
    const Range rows = counted_along(rising, chosen->given);
    if (!spec->retrieves_phase && preparation_keeps_rows(preparation)) {
        chosen->needed = chosen->given;
        chosen->starts = range_of(0, rows.count);
        return;
    }
    const Range prepared =
        spec->retrieves_phase
            ? widen_for_paganin(rows, all, preparation->binning.rows, phase_length)
            : rows;
    const Range raw = preparation_raw_rows(preparation, prepared, all);
    chosen->needed = range_narrow(rising, raw);
    chosen->starts = (Range){rows.start - raw.start, rows.step, rows.count};
    chosen->phase_starts = (Range){prepared.start - raw.start, prepared.step, prepared.count};
}
