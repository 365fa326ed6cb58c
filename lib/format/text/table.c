// libcsv splits the text once for each delimiter. The attempt that gives the best table wins.

#include "lib/format/text/table.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/format/text/words.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS "abcdefghijklmnopqrstuvwxyz" CAPITALS
#define DIGITS "0123456789"

enum { BY_SEMICOLONS, BY_TABS, BY_COMMAS, BY_SPACES, ATTEMPTS };
static const char DELIMITERS[ATTEMPTS] = {';', '\t', ',', ' '};

// The fields of one line. Empty fields at the end do not count.
typedef struct {
    char delimiter;
    float *values;     // An empty field or a word is NaN.
    ColumnName *names; // may be NULL
    int64_t seen, count, indent, numbers, words;
    ColumnName first_word;
    ColumnName too_large; // a number that does not fit float32
    bool has_ended;
} Row;

typedef struct {
    NumberTable table;
    int64_t first_line; // counts from 1; 0 if there is no table
    const char *header;
    bool failed;
    Error error;
} Attempt;

// A number may have a decimal comma, a degree sign, and the brackets of a list around it.
static bool parse_number(const char *field, float *value) {
    ColumnName text = "";
    text_append(text, sizeof text, "%s", field);
    char *comma = strchr(text, ',');
    if (comma) {
        *comma = '.';
    }
    char *end = NULL;
    *value = strtof(text, &end);
    const char *rest = text_starts_with(end, "\u00b0") ? end + strlen("\u00b0") : end;
    rest += strspn(rest, " ");
    rest = strcmp(rest, "deg") == 0 ? "" : rest;
    return end > text && strlen(field) < sizeof text && !strpbrk(text, "xX") &&
           !rest[strspn(rest, " ]")];
}

// A spreadsheet's failed cell, such as #N/A or #DIV/0!, is a word and no comment.
static bool starts_comment(const char *text) {
    if (*text != '#') {
        return false;
    }
    const size_t length = 1 + strspn(text + 1, CAPITALS "/0");
    return !text_starts_with(text, "#N/") && !text_starts_with(text, "#NV") &&
           !(length > 3 && (text[length] == '!' || text[length] == '?'));
}

static void add_field(void *text, size_t length, void *context) {
    Row *row = context;
    const char *whole = length ? text : "";
    const char *field = whole + strspn(whole, "[] ");
    row->has_ended = row->has_ended || starts_comment(field);
    if (row->has_ended || (!*field && row->delimiter == ' ')) {
        return;
    }
    float value = NAN;
    const bool is_number = parse_number(field, &value);
    row->numbers += is_number;
    if (is_number && isinf(value) && strpbrk(field, DIGITS)) {
        snprintf(row->too_large, sizeof row->too_large, "%s", field);
    }
    if (!is_number && *field && row->words++ == 0) {
        text_append(row->first_word, sizeof row->first_word, "%s", field);
    }
    row->values[row->seen] = is_number ? value : NAN;
    if (row->names && row->seen < MOST_COLUMN_NAMES) {
        text_append(row->names[row->seen], sizeof *row->names, "%s", whole);
    }
    row->indent += !*field && row->count == 0;
    row->count = *field ? row->seen + 1 : row->count;
    row->seen++;
}

static void split_line(const char *line, Row *row) {
    size_t length = strcspn(line, "\r\n");
    for (size_t i = strspn(line, " \t") + 1; !row->names && i < length; i++) {
        length = starts_comment(line + i) && strchr(" \t", line[i - 1]) ? i : length;
    }
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)row->delimiter);
    csv_set_blk_size(&parser, length + 2);
    csv_parse(&parser, line, length, add_field, NULL, row);
    csv_fini(&parser, add_field, NULL, row);
    csv_free(&parser);
}

static const char *next_line(const char *line) {
    const char *end = line + strcspn(line, "\r\n");
    return *end ? end + (text_starts_with(end, "\r\n") ? 2 : 1) : NULL;
}

static bool line_has(const char *line, const char *characters) {
    const size_t length = strcspn(line, "\r\n");
    while (*characters && !memchr(line, *characters, length)) {
        characters++;
    }
    return *characters;
}

// A table starts at its first line of numbers. A table with words starts under its headings.
static const char *find_table(const char *text, char delimiter, bool has_words, Attempt *attempt) {
    const char *previous = NULL;
    const char *header = NULL;
    int64_t number = 1;
    for (const char *line = text; line; previous = line, line = next_line(line), number++) {
        Row row = {delimiter, .values = attempt->table.values};
        Row headings = row;
        split_line(line, &row);
        if (row.numbers > 0 && has_words && header) {
            split_line(header + strspn(header, "# "), &headings);
        }
        if (row.numbers > 0 &&
            (has_words ? headings.numbers == 0 && headings.count == row.count : row.words == 0)) {
            // Digits without letters, just above, are more likely a faulty row than a title.
            const bool is_late =
                previous && line_has(previous, DIGITS) && !line_has(previous, "#" LETTERS);
            attempt->first_line = number - is_late;
            attempt->header = header;
            return is_late ? previous : line;
        }
        header = row.count > 0 || row.has_ended ? line : header;
    }
    return NULL;
}

// Columns that are empty in the headings and in the first row are a spreadsheet's margin, and are
// left out.
static bool add_row(const char *line, char delimiter, bool has_words, int64_t number,
                    int64_t *margin, NumberTable *table, Error *error) {
    Row row = {delimiter, .values = table->values + table->rows * table->columns};
    split_line(line, &row);
    if (row.count == 0) {
        return true;
    }
    if (row.too_large[0]) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "line %" PRId64 " has %s, which does not fit float32.", number, row.too_large);
    }
    if (row.words > 0 && !has_words) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "line %" PRId64
                    " has \"%s\" where a number should be. Mend it, or start the line with #.",
                    number, row.first_word);
    }
    if (table->rows == 0) {
        *margin = min64(*margin, row.indent);
        table->columns = row.count - *margin;
    }
    if (row.count - *margin != table->columns || row.indent < *margin) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "line %" PRId64 " has %" PRId64
                    " numbers, and the lines before it have %" PRId64 ". Every line needs as many.",
                    number, row.count - row.indent, table->columns);
    }
    memmove(row.values, row.values + *margin, (size_t)table->columns * sizeof *row.values);
    table->rows++;
    return true;
}

static void read_with(const char *text, char delimiter, Attempt *attempt) {
    NumberTable *table = &attempt->table;
    const char *line = find_table(text, delimiter, false, attempt);
    const bool has_words = !line;
    line = has_words ? find_table(text, delimiter, true, attempt) : line;
    ColumnName names[MOST_COLUMN_NAMES] = {""};
    Row headings = {delimiter, table->values, .names = names};
    if (attempt->header) {
        split_line(attempt->header + strspn(attempt->header, "# "), &headings);
    }
    int64_t margin = headings.count > 1 ? headings.indent : INT64_MAX;
    for (int64_t number = attempt->first_line; line && !attempt->failed; line = next_line(line)) {
        attempt->failed =
            !add_row(line, delimiter, has_words, number++, &margin, table, &attempt->error);
    }
    if (table->rows > 0 && headings.count == margin + table->columns &&
        headings.count <= MOST_COLUMN_NAMES) {
        table->name_count = (int)table->columns;
        memcpy(table->names, names + margin, (size_t)table->columns * sizeof *names);
    }
}

static bool is_table(const Attempt *attempt) {
    return attempt->first_line > 0 && !attempt->failed;
}

// The better attempt succeeds, starts earlier, or fails later.
static bool is_better(const Attempt *a, const Attempt *b) {
    if (is_table(a) != is_table(b) || !a->first_line || !b->first_line) {
        return is_table(a) || (a->first_line && !b->first_line);
    }
    return is_table(a) ? a->first_line < b->first_line ||
                             (a->first_line == b->first_line && a->table.name_count > 0 &&
                              b->table.name_count == 0)
                       : a->table.rows > b->table.rows;
}

// "3,5" is three and a half, unless there are two headings. If the 3 could be a frame's number, the
// file is ambiguous and is refused.
static bool choose_for_pairs(const Attempt *pairs, int *chosen, Error *error) {
    const NumberTable *table = &pairs->table;
    const char *comma = table->name_count == 2 ? strchr(pairs->header, ',') : NULL;
    if (comma && comma[1] != ' ') {
        *chosen = BY_COMMAS;
        return true;
    }
    bool counts_up = true;
    bool differs = false;
    for (const float *pair = table->values + 2; pair < table->values + 2 * table->rows; pair += 2) {
        counts_up = counts_up && pair[0] == pair[-2] + 1;
        differs = differs || pair[1] != pair[-1];
    }
    *chosen = BY_SEMICOLONS;
    return !counts_up || !differs ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "each line, such as \"%g,%g\", could be one number with a decimal comma or two "
                "numbers. Use decimal points, or name the columns in a first line.",
                table->values[2], table->values[3]);
}

// The one column whose heading is wanted, or -1. Headings are at least two, and are not numbers.
static int find_heading(const Row *headings, const char *wanted) {
    int index = -1;
    int matches = 0;
    for (int i = 0; i < headings->count && i < MOST_COLUMN_NAMES; i++) {
        if (wanted ? strcmp(headings->names[i], wanted) == 0 : names_an_angle(headings->names[i])) {
            index = i;
            matches++;
        }
    }
    return matches == 1 && headings->numbers == 0 && headings->count > 1 ? index : -1;
}

// Words under the headings are their units, unless they are headings themselves, under a title. A
// unit that is not known is kept, so that it is refused.
static bool read_units(const char *line, const Row *headings, int index, NumberTable *table) {
    ColumnName units[MOST_COLUMN_NAMES] = {""};
    Row row = {headings->delimiter, table->values, .names = units};
    split_line(line, &row);
    const bool is_unit = looks_like_unit(units[index]);
    if (!is_unit && (row.seen < headings->count || row.count > headings->count ||
                     find_heading(&row, NULL) >= 0)) {
        return false;
    }
    if (is_unit || (!table->unit[0] && strpbrk(units[index], LETTERS))) {
        memcpy(table->unit, units[index], sizeof table->unit);
    }
    return true;
}

// Takes one column of the lines under the headings, whatever the other cells hold. A faulty cell
// becomes NaN, so that its row keeps its place. Returns the line at which that fails, or NULL. A
// tidy table gives no rows, since read_with judges it better.
static const char *read_column(const char *line, const Row *headings, int index,
                               NumberTable *table) {
    const bool has_cells = headings->delimiter != ' ';
    bool is_untidy = false;
    int64_t faulty = 0;
    for (; line; line = next_line(line)) {
        Row row = {headings->delimiter, .values = table->values + table->rows};
        split_line(line, &row);
        if (row.count == 0 ||
            (row.numbers == 0 && row.seen == 1 && has_cells && !line_has(line, DIGITS))) {
            continue;
        }
        if (table->rows == 0 && row.numbers == 0) {
            const bool has_units = read_units(line, headings, index, table);
            is_untidy = is_untidy || has_units;
            if (has_units || row.count != headings->count) {
                continue;
            }
            return line;
        }
        const bool is_faulty = row.seen <= index || !isfinite(row.values[index]);
        if (row.seen <= index || row.count > headings->seen ||
            (!has_cells && (is_faulty || row.count != headings->count)) ||
            (headings->delimiter == ',' && row.seen < headings->count && headings->count == 2)) {
            table->rows = 0;
            return line;
        }
        // An empty column is still the one that is meant, so that no other is taken for it.
        faulty += is_faulty && row.count > index;
        is_untidy = is_untidy || row.words > 0 || row.count < headings->count;
        table->values[table->rows++] = row.values[index];
    }
    table->rows = is_untidy && 2 * faulty < table->rows ? table->rows : 0;
    return NULL;
}

// A table with notes or empty cells. Gives no rows if there is none.
static void read_untidy(const char *text, char delimiter, const char *wanted, NumberTable *table) {
    for (const char *line = text; line && table->rows == 0;) {
        ColumnName names[MOST_COLUMN_NAMES] = {""};
        Row headings = {delimiter, table->values, .names = names};
        split_line(line + strspn(line, "# "), &headings);
        const int index = find_heading(&headings, wanted);
        line = next_line(line);
        if (index >= 0) {
            table->columns = table->name_count = 1;
            memcpy(table->names[0], names[index], sizeof *names);
            table->unit[0] = '\0';
            line = read_column(line, &headings, index, table);
        }
    }
}

// Nikon's .ang files number their lines as in "12: 1.5".
static void drop_colons(char *text) {
    for (const char *line = text; line; line = next_line(line)) {
        const char *digits = line + strspn(line, " ");
        const char *colon = digits + strspn(digits, DIGITS);
        if (colon > digits && colon[0] == ':' && (colon[1] == ' ' || colon[1] == '\t')) {
            text[colon - text] = ' ';
        }
    }
}

static void replace_all(char *text, const char *sign, char with) {
    for (char *at = text; (at = strstr(at, sign));) {
        memset(at, ' ', strlen(sign));
        at[strlen(sign) - 1] = with;
    }
}

bool number_table_parse(char *text, const char *wanted, NumberTable *table, Error *error) {
    text[strcspn(text, "\x1a")] = '\0'; // This ended a file under DOS.
    replace_all(text, "\ufeff", ' ');
    replace_all(text, "\u00a0", ' ');
    replace_all(text, "\u2212", '-');
    drop_colons(text);
    Attempt attempts[ATTEMPTS] = {0};
    int best = 0;
    bool ok = true;
    for (int i = 0; ok && i < ATTEMPTS; i++) {
        if (i == BY_SPACES) {
            replace_all(text, "\t", ' ');
        }
        ok = (attempts[i].table.values = allocate((int64_t)strlen(text) + 2, sizeof(float), error));
        if (ok && (i != BY_SPACES || !attempts[best].table.name_count)) {
            read_untidy(text, DELIMITERS[i], wanted, &attempts[i].table);
        }
        if (attempts[i].table.rows > 0) {
            best = i;
            break;
        }
        if (ok) {
            attempts[i].table = (NumberTable){.values = attempts[i].table.values};
            read_with(text, DELIMITERS[i], &attempts[i]);
            best = is_better(&attempts[i], &attempts[best]) ? i : best;
        }
    }
    if (ok && is_table(&attempts[BY_SEMICOLONS]) && attempts[BY_SEMICOLONS].table.columns == 1 &&
        is_table(&attempts[BY_COMMAS]) && attempts[BY_COMMAS].table.columns == 2) {
        ok = choose_for_pairs(&attempts[BY_COMMAS], &best, error);
    } else if (ok && attempts[best].failed) {
        *error = attempts[best].error;
        ok = false;
    }
    *table = attempts[best].table;
    for (int i = 0; i < ATTEMPTS; i++) {
        free(i == best ? NULL : attempts[i].table.values);
    }
    return ok;
}
