#include "lib/format/text/table.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define LONGEST_NUMBER 63

typedef struct {
    char **items; // without comments; blank ones stay, so that their numbers are the file's
    int64_t count;
    bool have_words; // beside their numbers, such as the frames' file names
} Lines;

static void replace_all(char *text, const char *sign, char with) {
    for (char *at = text; (at = strstr(at, sign));) {
        memset(at, ' ', strlen(sign));
        at[strlen(sign) - 1] = with;
    }
}

static bool split_lines(char *text, Lines *lines, Error *error) {
    replace_all(text, "\ufeff", ' ');
    replace_all(text, "\u00a0", ' ');
    replace_all(text, "\u2212", '-');
    int64_t most = 1;
    for (const char *at = text; *at; at++) {
        most += *at == '\n' || *at == '\r';
    }
    *lines = (Lines){allocate(most, sizeof *lines->items, error), 0, false};
    for (char *at = text; lines->items && at;) {
        lines->items[lines->count++] = at;
        char *end = at + strcspn(at, "\r\n\x1a");
        at = *end == '\0' || *end == '\x1a' ? NULL : end + 1 + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
    }
    return lines->items != NULL;
}

// Takes the next field that is not empty, or returns false at the end of the line or at a comment.
static bool next_field(const char **at, const char *separators, char field[LONGEST_NUMBER + 1]) {
    const char *start = NULL;
    size_t length = 0;
    while (length == 0) {
        *at += strspn(*at, separators);
        *at += strspn(*at, BLANKS);
        if (**at == '\0' || **at == '#') {
            return false;
        }
        const bool is_quoted = **at == '"';
        start = *at + is_quoted;
        length = strcspn(start, is_quoted ? "\"" : separators);
        *at = start + length + (is_quoted && start[length]);
        while (length > 0 && strchr(BLANKS, start[length - 1])) {
            length--;
        }
    }
    field[0] = '\0';
    text_append(field, LONGEST_NUMBER + 1, "%.*s", (int)length, start);
    return true;
}

static bool parse_number(char *field, float *value) {
    char *comma = strchr(field, ',');
    if (comma) {
        *comma = '.';
    }
    char *end = NULL;
    *value = strtof(field, &end);
    const bool is_number = end > field && strlen(field) < LONGEST_NUMBER && !strpbrk(field, "xX") &&
                           (*end == '\0' || strcmp(end, "\u00b0") == 0);
    if (comma) {
        *comma = ',';
    }
    return is_number;
}

// Whether a line has numbers, and nothing else unless all have words, however its commas are read.
static bool is_data(const Lines *lines, int64_t index) {
    char field[LONGEST_NUMBER + 1];
    float value = 0;
    int counts[2] = {0};
    for (const char *at = lines->items[index]; next_field(&at, BLANKS ",;[]", field);) {
        counts[parse_number(field, &value)]++;
    }
    return counts[true] > 0 && (counts[false] == 0 || lines->have_words);
}

// Digits without letters, just above the numbers, are more likely a faulty line than a title.
static int64_t find_first_row(const Lines *lines) {
    int64_t first = 0;
    // A table with words has headings, so what looks like a row above them is a title: "Scan 12".
    while (lines->have_words && first < lines->count &&
           (is_data(lines, first) || !lines->items[first][strspn(lines->items[first], BLANKS)])) {
        first++;
    }
    while (first < lines->count && !is_data(lines, first)) {
        first++;
    }
    const char *above = first > 0 && first < lines->count ? lines->items[first - 1] : "";
    bool is_title = !strpbrk(above, "0123456789");
    for (const char *at = above; *at; at++) {
        is_title = is_title || isalpha((unsigned char)*at) || *at == '#';
    }
    return first - !is_title;
}

static bool is_blank(const char *line) {
    char field[LONGEST_NUMBER + 1];
    return !next_field(&line, BLANKS ",;[]", field);
}

static int split_names(const char *line, NumberTable *table) {
    line += strspn(line, BLANKS "#");
    const char *separators = strpbrk(line, ";\t") ? ";\t" : strchr(line, ',') ? "," : " ";
    if (table->columns == 1) {
        separators = ";\t";
    }
    int count = table->columns > 1 && strchr(",;", *line); // pandas leaves its index unnamed
    while (count < MOST_COLUMN_NAMES && next_field(&line, separators, table->names[count])) {
        count++;
    }
    return count;
}

// How the commas outside quotes stand in the lines of numbers.
typedef struct {
    int64_t lines, lines_with_one;
    bool has_point, separates; // a comma that cannot be decimal, as in "1, 2" and "1,2,3"
    bool has_others;           // some line has fields that no comma parts
    bool counts_up, fractions_differ, fraction_is_padded; // for lines with one field
} Commas;

static void note_field(const char *field, Commas *commas) {
    const char *comma = strchr(field, ',');
    commas->has_point =
        commas->has_point || (strchr(field, '.') && (comma || !isalpha((unsigned char)*field)));
    commas->separates = commas->separates || (comma && (strchr(comma + 1, ',') || comma == field ||
                                                        isalpha((unsigned char)*field) ||
                                                        !isdigit((unsigned char)comma[1])));
}

static Commas study_commas(const Lines *lines, int64_t first) {
    Commas commas = {.counts_up = true};
    int64_t last[2] = {0};
    for (int64_t i = first; i < lines->count; i++) {
        if (!is_data(lines, i)) {
            continue;
        }
        char field[LONGEST_NUMBER + 1];
        int fields = 0;
        for (const char *at = lines->items[i]; next_field(&at, BLANKS ";[]", field); fields++) {
            note_field(field, &commas);
        }
        commas.separates = commas.separates || strchr(lines->items[i], '"');
        commas.has_others = commas.has_others || fields > 1;
        const char *comma = strchr(lines->items[i], ',');
        if (comma) {
            const int64_t parts[] = {strtol(lines->items[i], NULL, 10),
                                     strtol(comma + 1, NULL, 10)};
            const bool is_next = parts[0] > last[0] && parts[0] - 1 == last[0];
            commas.counts_up = commas.counts_up && (!commas.lines || is_next);
            commas.fractions_differ =
                commas.fractions_differ || (commas.lines && parts[1] != last[1]);
            commas.fraction_is_padded =
                commas.fraction_is_padded || (comma[1] == '0' && isdigit((unsigned char)comma[2]));
            memcpy(last, parts, sizeof last);
            commas.lines_with_one++;
        }
        commas.lines++;
    }
    return commas;
}

// "3,5" is three and a half, or a 3 and a 5.
static bool choose_separators(const Lines *lines, int64_t first, const char *header,
                              const char **separators, Error *error) {
    const Commas commas = study_commas(lines, first);
    const bool all_are_pairs =
        !commas.has_others && !commas.fraction_is_padded && commas.lines_with_one == commas.lines;
    const bool has_two_names = header && strchr(header, ',') && !strstr(header, ", ");
    const bool separate = commas.has_point || commas.separates || (all_are_pairs && has_two_names);
    *separators = separate ? BLANKS ",;[]" : BLANKS ";[]";
    return separate || !all_are_pairs || !commas.counts_up || !commas.fractions_differ ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "line %" PRId64 ", \"%.40s\", could be one number with a decimal comma or two "
                "numbers. Use decimal points, or name the columns in a first line.",
                first + 2, lines->items[min64(first + 1, lines->count - 1)]);
}

static bool parse_row(const Lines *lines, int64_t number, const char *separators,
                      NumberTable *table, Error *error) {
    char field[LONGEST_NUMBER + 1];
    int64_t count = 0;
    for (const char *at = lines->items[number - 1]; next_field(&at, separators, field);) {
        float *value = &table->values[table->rows * table->columns + count++];
        if (parse_number(field, value)) {
            if (isinf(*value) && strpbrk(field, "0123456789")) {
                return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                            "line %" PRId64 " has %s, which does not fit float32.", number, field);
            }
            continue;
        }
        *value = NAN;
        if (!lines->have_words) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "line %" PRId64 " has \"%s\" where a number should be. Mend it, or start "
                        "the line with #.",
                        number, field);
        }
    }
    table->columns = table->rows++ == 0 ? count : table->columns;
    return count == table->columns ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "line %" PRId64 " has %" PRId64 " numbers, and the lines before it have %" PRId64
                ". Every line needs as many.",
                number, count, table->columns);
}

bool number_table_parse(char *text, NumberTable *table, Error *error) {
    *table = (NumberTable){.values = allocate((int64_t)strlen(text) / 2 + 2, sizeof(float), error)};
    Lines lines = {0};
    if (!table->values || !split_lines(text, &lines, error)) {
        return false;
    }
    lines.have_words = find_first_row(&lines) == lines.count;
    const int64_t first = find_first_row(&lines);
    const char *header = NULL;
    for (int64_t i = 0; i < first; i++) {
        header = lines.items[i][strspn(lines.items[i], BLANKS ",;")] ? lines.items[i] : header;
    }
    const char *separators = NULL;
    bool ok = choose_separators(&lines, first, header, &separators, error);
    for (int64_t i = first; ok && i < lines.count; i++) {
        ok = is_blank(lines.items[i]) || parse_row(&lines, i + 1, separators, table, error);
    }
    if (ok && header && split_names(header, table) == table->columns) {
        table->name_count = (int)table->columns;
    }
    if (lines.have_words && table->name_count == 0) { // prose, and no table
        table->rows = 0;
        ok = true;
    }
    free(lines.items);
    return ok;
}
