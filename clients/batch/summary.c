#include "clients/batch/summary.h"

#include "clients/batch/table.h"
#include "clients/common/whole_file.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

// A spreadsheet runs "=1+1", drops the zeros of "007", and makes a date of "mar1".
static bool stays_text(const char *text) {
    struct tm unused = {0};
    const char *after_month = strptime(text, "%b", &unused);
    if (after_month && *after_month && !after_month[strspn(after_month, "0123456789-/. ")]) {
        return false;
    }
    return !text[0] || text[0] == '/' || (unsigned char)text[0] >= 0x80 ||
           (isalpha((unsigned char)text[0]) && strcasecmp(text, "true") != 0 &&
            strcasecmp(text, "false") != 0);
}

static Cell field_of(const cJSON *scan, Column column) {
    const Cell cell = table_cell(scan, column);
    const bool is_number = column_is_number(column);
    char *valid = text_escape_bytes(cell.text);
    Cell field = {""};
    text_append(field.text, sizeof field.text, "%s%s",
                is_number || stays_text(cell.text) ? "" : "'", valid ? valid : "");
    free(valid);
    return field;
}

// What is learnt of a file that has the summary's name.
typedef struct {
    cJSON *inputs; // of this batch, as the names of its members
    int line, column;
    bool is_foreign, has_other_scans;
} Earlier;

static void see_field(void *text, size_t length, void *context) {
    Earlier *earlier = context;
    const char *field = length ? text : "";
    if (earlier->column >= COLUMN_COUNT ||
        (earlier->line == 0 && strcmp(field, COLUMN_NAMES[earlier->column]) != 0)) {
        earlier->is_foreign = true;
    } else if (earlier->line > 0 && earlier->column == COLUMN_INPUT &&
               !json_get(earlier->inputs, field)) {
        earlier->has_other_scans = true;
    }
    earlier->column++;
}

static void see_line_end(int character, void *context) {
    (void)character;
    Earlier *earlier = context;
    earlier->is_foreign = earlier->is_foreign || earlier->column != COLUMN_COUNT;
    earlier->column = 0;
    earlier->line++;
}

static Earlier read_earlier(FILE *file, const cJSON *scans) {
    Earlier earlier = {.inputs = cJSON_CreateObject()};
    JSON_EACH(scan, scans) {
        cJSON_AddTrueToObject(earlier.inputs, field_of(scan, COLUMN_INPUT).text);
    }
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    char block[4096];
    while (!earlier.is_foreign && !feof(file) && !ferror(file)) {
        csv_parse(&parser, block, fread(block, 1, sizeof block, file), see_field, see_line_end,
                  &earlier);
    }
    csv_fini(&parser, see_field, see_line_end, &earlier);
    csv_free(&parser);
    cJSON_Delete(earlier.inputs);
    earlier.inputs = NULL;
    earlier.is_foreign = earlier.is_foreign || ferror(file);
    return earlier;
}

// --overwrite is given for the volumes, so it is no leave to replace a file of another kind.
static bool check_replacing(const Options *options, const cJSON *scans, Error *error) {
    FILE *file = fopen(options->summary, "re");
    if (!file) {
        return FAIL_ERRNO(error, errno, "Cannot read %s", options->summary);
    }
    const Earlier earlier = read_earlier(file, scans);
    fclose(file);
    if (earlier.is_foreign) {
        return FAIL(error, ERROR_WOULD_OVERWRITE,
                    "%.500s exists, and is no summary as tomo writes them. Choose another name.",
                    options->summary);
    }
    return options->overwrites || (options->skip_done && !earlier.has_other_scans) ||
           FAIL(error, ERROR_WOULD_OVERWRITE,
                "%.500s is the summary of an earlier batch%s. Choose another name, or give %s.",
                options->summary, earlier.has_other_scans ? ", with other scans" : "",
                earlier.has_other_scans ? "--overwrite" : "--skip-done or --overwrite");
}

static bool open_summary(WholeFile *file, const Options *options, const cJSON *scans,
                         Error *error) {
    struct stat status;
    const bool exists = stat(options->summary, &status) == 0 && S_ISREG(status.st_mode);
    return (!exists || check_replacing(options, scans, error)) &&
           whole_file_open(file, options->summary, exists, error);
}

bool summary_check(const Options *options, const cJSON *scans, Error *error) {
    WholeFile file;
    if (!text_ends_with(options->summary, ".csv")) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "--summary takes a file that ends in .csv, not \"%.300s\".", options->summary);
    }
    if (!open_summary(&file, options, scans, error)) {
        return false;
    }
    whole_file_close(&file, false, error);
    return true;
}

bool summary_write(const Options *options, const cJSON *scans, Error *error) {
    WholeFile file;
    if (!open_summary(&file, options, scans, error)) {
        return false;
    }
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        fprintf(file.stream, "%s%c", COLUMN_NAMES[column], column + 1 < COLUMN_COUNT ? ',' : '\n');
    }
    JSON_EACH(scan, scans) {
        for (Column column = 0; column < COLUMN_COUNT; column++) {
            const Cell field = field_of(scan, column);
            if (column_is_number(column)) {
                fputs(field.text, file.stream);
            } else {
                csv_fwrite(file.stream, field.text, strlen(field.text));
            }
            fputc(column + 1 < COLUMN_COUNT ? ',' : '\n', file.stream);
        }
    }
    return whole_file_close(&file, true, error);
}
