// The lines of the views all have the same words before their angle. That sets them apart from
// lines such as "Start angle = 0".

#include "lib/format/text/log.h"

#include "lib/base/digest.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/format/text/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEWEST_VIEWS 3
#define MOST_FORMS 64
#define DIGITS "0123456789"

typedef struct {
    uint64_t words; // a digest of the line's letters, up to the value
    ColumnName key, unit;
    int64_t count;
} Form;

typedef struct {
    const char *wanted;
    Form forms[MOST_FORMS];
    int form_count;
    const Form *chosen; // The second reading keeps the values of this form.
    NumberTable *table;
} Log;

static bool is_in_word(char character) {
    return isalpha((unsigned char)character) || character == '_';
}

// Returns what follows the number, or NULL.
static const char *read_value(const char *at, float *value) {
    ColumnName text = "";
    size_t length = strspn(at, "+-.eE" DIGITS);
    if (at[length] == ',' && isdigit((unsigned char)at[length + 1]) && !memchr(at, '.', length)) {
        length += 1 + strspn(at + length + 1, DIGITS);
    }
    if (length >= sizeof text) {
        return NULL;
    }
    memcpy(text, at, length);
    if (strchr(text, ',')) {
        *strchr(text, ',') = '.';
    }
    char *end = NULL;
    *value = strtof(text, &end);
    return end > text && !*end && isfinite(*value) ? at + length : NULL;
}

static void note_value(Log *log, const Form *form, float value) {
    if (log->chosen) {
        if (form->words == log->chosen->words) {
            log->table->values[log->table->rows++] = value;
        }
        return;
    }
    int index = 0;
    while (index < log->form_count && log->forms[index].words != form->words) {
        index++;
    }
    if (index == log->form_count && index < MOST_FORMS) {
        log->forms[log->form_count++] = *form;
    }
    if (index < MOST_FORMS) {
        log->forms[index].count++;
    }
}

static void read_unit(Form *form, const char *text, size_t length) {
    ColumnName unit = "";
    text_append(unit, sizeof unit, "%.*s", (int)length, text);
    if (looks_like_unit(unit)) {
        memcpy(form->unit, unit, sizeof unit);
    }
}

// A key may have a unit in brackets, and then comes "=" or ":". After the plainest keys, a space
// will do.
static void read_key(Log *log, const char *key, const char *end, uint64_t words) {
    Form form = {.words = words};
    text_append(form.key, sizeof form.key, "%.*s", (int)(end - key), key);
    const char *at = end + strspn(end, " \t\"");
    if (*at == '(' || *at == '[') {
        for (int length = 0; length < 16 && at[length] && !strchr("\r\n", at[length]); length++) {
            if (at[length] == ')' || at[length] == ']') {
                read_unit(&form, at + 1, (size_t)length - 1);
                end = at + length + 1;
                at = end + strspn(end, " \t\"");
                break;
            }
        }
    }
    const bool has_sign = *at == '=' || *at == ':';
    const bool is_plain = text_ends_with(form.key, "angle") || text_ends_with(form.key, "theta");
    float value = 0;
    const char *rest = has_sign || (is_plain && at > end)
                           ? read_value(at + has_sign + strspn(at + has_sign, " \t\""), &value)
                           : NULL;
    if (!rest) {
        return;
    }
    rest += strspn(rest, " ");
    read_unit(&form, rest, strcspn(rest, " ,;|)\"\t\r\n\x1b"));
    if (log->wanted ? strcmp(log->wanted, form.key) == 0
                    : names_an_angle(form.key) && !strcasestr(form.key, "step") &&
                          !strcasestr(form.key, "speed")) {
        note_value(log, &form, value);
    }
}

static void read_log(Log *log, const char *text) {
    uint64_t words = DIGEST_START;
    for (const char *at = text; *at;) {
        const char *end = at;
        while (is_in_word(*end)) {
            end++;
        }
        if (end > at) {
            words = digest_bytes(words, at, (size_t)(end - at));
            read_key(log, at, end, words);
            at = end;
        } else if (*at == '#' && words == DIGEST_START) {
            at += strcspn(at, "\r\n");
        } else {
            words = *at == '\r' || *at == '\n' ? DIGEST_START : words;
            at++;
        }
    }
}

bool angle_log_parse(const char *text, const char *wanted, NumberTable *table, Error *error) {
    Log log = {wanted, .table = table};
    read_log(&log, text);
    for (const Form *form = log.forms; form < log.forms + log.form_count; form++) {
        if (form->count >= FEWEST_VIEWS && log.chosen) {
            return FAIL(error, ERROR_AMBIGUOUS_DATASET,
                        "several kinds of line have angles, after \"%s\" and after \"%s\". Set "
                        "\"dataset\" to one such word, or keep only the lines of the views.",
                        log.chosen->key, form->key);
        }
        log.chosen = form->count >= FEWEST_VIEWS ? form : log.chosen;
    }
    if (!log.chosen) {
        return true;
    }
    if (!(table->values = allocate(log.chosen->count, sizeof(float), error))) {
        return false;
    }
    read_log(&log, text);
    table->columns = table->name_count = 1;
    memcpy(table->names[0], log.chosen->key, sizeof(ColumnName));
    memcpy(table->unit, log.chosen->unit, sizeof(ColumnName));
    return true;
}
