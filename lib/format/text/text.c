// A list or a table of numbers in text, such as angles. One row or one column has one axis.

#include "lib/format/text/text.h"

#include "lib/array/layout.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/format/format.h"
#include "lib/format/text/log.h"
#include "lib/format/text/words.h"

#include <stdlib.h>
#include <string.h>
#include <uniconv.h>
#include <unistd.h>

static bool refuse_format(const Reader *file, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%s is neither HDF5, .npy, TIFF, FITS, EDF, MRC or .txrm, nor a text file of "
                "numbers under 32 MiB.",
                file->info.path.text);
}

bool text_file_read(const char *path, int64_t bytes, char **text, Error *error) {
    const RawArray raw = {path, .descriptor = open_to_read(path, error)};
    *text = NULL;
    if (raw.descriptor < 0) {
        return false;
    }
    const bool ok =
        (*text = allocate(bytes + 2, 1, error)) && read_exactly(&raw, *text, bytes, 0, error);
    close(raw.descriptor);
    // Windows saves "Unicode text" as UTF-16.
    size_t length = (size_t)bytes;
    if (ok && (text_starts_with(*text, "\xff\xfe") || text_starts_with(*text, "\xfe\xff"))) {
        char *raw_text = *text;
        *text = (char *)u8_conv_from_encoding("UTF-16", iconveh_error, raw_text, length + 2, NULL,
                                              NULL, &length);
        free(raw_text);
        length--; // The zeros after the file became the final NUL.
    }
    if (!ok || (*text && strnlen(*text, length + 1) != length)) {
        free(*text);
        *text = NULL;
    }
    return ok;
}

static bool read_text(const Reader *file, char **text, Error *error) {
    const int64_t bytes = file->stamps.items[0].status.st_size;
    return (bytes > LARGEST_TEXT || text_file_read(file->info.path.text, bytes, text, error)) &&
           (*text || refuse_format(file, error));
}

// Sets `index` to the chosen column, or to -1 for all columns.
static bool choose_column(const Reader *file, const NumberTable *table, const char *wanted,
                          int *index, Error *error) {
    char listing[400] = "";
    int matches = 0;
    for (int i = 0; i < table->name_count; i++) {
        if (wanted ? strcmp(table->names[i], wanted) == 0 : names_an_angle(table->names[i])) {
            *index = i;
            matches++;
        }
        text_append(listing, sizeof listing, "%s\"%s\"", i ? ", " : "", table->names[i]);
    }
    *index = matches == 1 ? *index : table->columns == 1 ? 0 : -1;
    return !wanted || matches == 1 ||
           FAIL(error, ERROR_NO_SUCH_DATASET, "%s has no single column \"%.100s\". %s%s.",
                file->info.path.text, wanted,
                listing[0] ? "Set \"dataset\" to one of: " : "Leave \"dataset\" out", listing);
}

static bool read_table(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                       Error *error) {
    (void)cursor, (void)error;
    const Layout whole = layout_dense(&file->raw.shape);
    const Layout part = layout_box(&whole, box);
    layout_gather(dense, file->state, &part, sizeof(float));
    return true;
}

static void keep_column(Reader *file, const NumberTable *table, int index) {
    for (int64_t row = 0; row < table->rows; row++) {
        table->values[row] = table->values[row * table->columns + index];
    }
    file->info.shape = (Shape){1, {table->rows}};
    const char *name = table->name_count ? table->names[index] : "";
    const bool in_degrees = is_in_degrees(name);
    const bool in_radians = is_in_radians(name);
    text_append(file->info.dataset, sizeof file->info.dataset, "%s", name);
    text_append(file->info.units, sizeof file->info.units, "%s",
                table->unit[0]             ? table->unit
                : strcasestr(name, "mrad") ? "mrad"
                : in_degrees == in_radians ? ""
                : in_degrees               ? "deg"
                                           : "rad");
}

// A log may look like a table of words, and a table may have a few lines like a log's above it.
static bool parse_text(char *text, const char *column, NumberTable *table, Error *error) {
    const bool is_table = number_table_parse(text, column, table, error);
    NumberTable log = {0};
    if (!angle_log_parse(text, column, &log, error)) {
        return false;
    }
    if (log.rows == 0 || (is_table && log.rows < table->rows / 2)) {
        free(log.values);
        return is_table;
    }
    free(table->values);
    *table = log;
    return true;
}

// Without a name, this takes the column that is named like an angle, or else all columns.
static bool open_text(Reader *file, const char *column, Error *error) {
    char *text = NULL;
    NumberTable table = {0};
    int index = -1;
    const bool ok = read_text(file, &text, error) &&
                    (parse_text(text, column, &table, error) ||
                     FAIL(error, error->code, "In %s, %s", file->info.path.text, error->message)) &&
                    (table.rows > 0 || refuse_format(file, error)) &&
                    choose_column(file, &table, column, &index, error);
    free(text);
    file->state = table.values;
    file->info.shape =
        table.rows == 1 ? (Shape){1, {table.columns}} : (Shape){2, {table.rows, table.columns}};
    if (ok && index >= 0) {
        keep_column(file, &table, index);
    }

    file->read = read_table;
    file->raw.shape = file->info.shape;
    file->raw.stored = stored_type_of(DTYPE_FLOAT32);
    return ok;
}

const Format TEXT_FORMAT = {.name = "text", .open = open_text, .close = free, .has_columns = true};
