#include "server/settings_file.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_FILE MIB
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_comment_or_end(const char *text) {
    return text[0] == '#' || text[0] == ';' || !text[0];
}

static void cut_at(const char *start, char *end) {
    while (end > start && strchr(BLANKS, end[-1])) {
        end--;
    }
    *end = '\0';
}

// A comment after an unquoted value needs a blank on both sides of its mark, since "run #3" can be
// the name of a folder. `text` starts just after the equals sign.
static char *read_value(char *text, Error *error) {
    char *value = text + strspn(text, BLANKS);
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        if (!end || !is_comment_or_end(end + 1 + strspn(end + 1, BLANKS))) {
            error_set(error, ERROR_INVALID_VALUE, "",
                      "A quoted value needs its closing quote, and only a comment may follow.");
            return NULL;
        }
        *end = '\0';
        return value + 1;
    }
    char *end = value;
    while (*end && !(is_comment_or_end(end) && strchr(BLANKS, end[-1]) && strchr(BLANKS, end[1]))) {
        end++;
    }
    cut_at(value, end);
    return value;
}

static bool read_line(char *line, SettingVisitor visit, void *context, Error *error) {
    char *name = line + strspn(line, BLANKS);
    if (is_comment_or_end(name)) {
        return true;
    }
    char *sign = strpbrk(name, "=:");
    if (!sign || sign == name || *name == '[') {
        return FAIL(error, ERROR_INVALID_VALUE, "%sWrite name = value, or start a comment with #.",
                    *name == '[' ? "The file has no sections. " : "");
    }
    const char *value = read_value(sign + 1, error);
    cut_at(name, sign);
    return value && visit(context, name, value, error);
}

// `text` has a NUL after its `length` bytes. A line ends with LF, CR LF or CR.
static bool read_lines(char *text, size_t length, const char *path, SettingVisitor visit,
                       void *context, Error *error) {
    char *line = text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (int number = 1; line < text + length; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (text_starts_with(end, "\r\n") ? 2 : 1);
        const bool is_text = *end || end == text + length ||
                             FAIL(error, ERROR_INVALID_VALUE,
                                  "There is a NUL byte, as in UTF-16. Save the file as UTF-8.");
        *end = '\0';
        if (!is_text || !read_line(line, visit, context, error)) {
            return FAIL(error, ERROR_INVALID_VALUE, "%s, line %d: %s", path, number,
                        error->message);
        }
        line = next;
    }
    return true;
}

bool settings_file_read(const char *path, SettingVisitor visit, void *context, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file) {
        return FAIL_ERRNO(error, errno, "Cannot read %s", path);
    }
    char *text = allocate(LONGEST_FILE + 1, 1, error);
    const size_t length = text ? fread(text, 1, LONGEST_FILE, file) : 0;
    const bool ok =
        text && (!ferror(file) || FAIL_ERRNO(error, errno, "Cannot read %s", path)) &&
        (length < LONGEST_FILE ||
         FAIL(error, ERROR_TOO_LARGE, "%s is too large to be a file of settings.", path)) &&
        read_lines(text, length, path, visit, context, error);
    fclose(file);
    free(text);
    return ok;
}
