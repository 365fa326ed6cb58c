// Which of the detector's rows a scan gives, and which it needs for that.

#include "server/ops/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_range(const Scan *scan, const char *field, int64_t length, Range *rows,
                       Error *error) {
    const cJSON *value = json_get(scan->call->params, field);
    char index[32];
    snprintf(index, sizeof index, "%.0f", value->valuedouble);
    const char *text = cJSON_IsString(value) ? value->valuestring : index;
    Selection selection;
    if (!selection_parse(text, &(Shape){1, {length}}, &selection, error)) {
        return BLAME(error, field);
    }
    *rows = selection.box.ranges[0];
    return rows->count > 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, field,
                   "\"%.100s\" selects none of the scan's %" PRId64 " rows.", text, length);
}

// With those after it that it is binned with.
static bool read_only_row(const Scan *scan, Range *rows, Error *error) {
    if (json_get(scan->call->params, "row") &&
        !read_range(scan, "row", scan->all_rows, rows, error)) {
        return false;
    }
    const int64_t row = rows->start + rows->count / 2 * rows->step;
    json_set_integer(scan->call->params, "row", row);
    *rows = range_of(row, min64(scan->binning, scan->all_rows - row));
    return true;
}

// From rows in rising order to the first of each bin. A bin is no higher than the rows allow.
static bool form_bins(Scan *scan, Range *rows, Error *error) {
    Binning *binning = &scan->preparation.binning;
    if (rows->step == 1 || rows->count == 1) {
        binning->rows = min64(binning->rows, rows->count);
        *rows = (Range){rows->start, binning->rows, rows->count / binning->rows};
        return true;
    }
    rows->count =
        min64(rows->count, (scan->all_rows - binning->rows - rows->start) / rows->step + 1);
    return rows->step % binning->rows == 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "rows",
                   "With a binning of %" PRId64
                   ", the step of \"rows\" must be 1 or a multiple of that.",
                   scan->binning);
}

static bool choose_slices(Scan *scan, Error *error) {
    Range *slices = &scan->slices;
    *slices = range_of(0, scan->volume_rows.count);
    if (!json_get(scan->call->params, "slices")) {
        return true;
    }
    if (!read_range(scan, "slices", slices->count, slices, error)) {
        return false;
    }
    slices->step = slices->count == 1 ? 1 : slices->step;
    return slices->step > 0 || FAIL_AT(error, ERROR_INVALID_VALUE, "slices",
                                       "\"slices\" must run forwards. Reverse \"rows\" instead.");
}

static Range widen_for_paganin(Scan *scan, Range rows) {
    const int64_t bin = scan->preparation.binning.rows;
    scan->paganin.length_y /= (double)bin;
    const int64_t reach = paganin_reach(scan->paganin.length_y);
    const int64_t last = range_last(rows);
    const int64_t before = min64(reach, rows.start / bin);
    const int64_t after = min64(reach, (scan->all_rows - last) / bin - 1);
    return (Range){rows.start - before * bin, bin, before + (last - rows.start) / bin + 1 + after};
}

bool scan_choose_rows(Scan *scan, bool only_one, Range *needed, Error *error) {
    Range rows;
    if (!read_range(scan, "rows", scan->all_rows, &rows, error) ||
        (only_one && !read_only_row(scan, &rows, error))) {
        return false;
    }
    const int64_t last_row = scan->all_rows - 1;
    const Range rising =
        rows.step < 0 ? (Range){last_row, -1, scan->all_rows} : range_of(0, scan->all_rows);
    rows = (Range){llabs(rows.start - rising.start), llabs(rows.step), rows.count};
    if (!form_bins(scan, &rows, error)) {
        return false;
    }
    scan->volume_rows = range_narrow(rising, rows);
    if (!choose_slices(scan, error)) {
        return false;
    }
    rows = range_narrow(rows, scan->slices);
    scan->rows = range_narrow(rising, rows);
    const bool has_phase = json_get(scan->call->params, "paganin") != NULL;
    if (!has_phase && preparation_keeps_rows(&scan->preparation)) {
        *needed = scan->rows;
        scan->starts = range_of(0, rows.count);
        return true;
    }
    const Range prepared = has_phase ? widen_for_paganin(scan, rows) : rows;
    const Range raw = preparation_raw_rows(&scan->preparation, prepared, scan->all_rows);
    *needed = range_narrow(rising, raw);
    scan->starts = (Range){rows.start - raw.start, rows.step, rows.count};
    scan->phase_starts =
        (Range){prepared.start - raw.start, prepared.step, has_phase * prepared.count};
    return true;
}
