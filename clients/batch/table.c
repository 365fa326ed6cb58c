#include "clients/batch/table.h"

#include "clients/common/terminal.h"
#include "lib/base/numbers.h"
#include "lib/base/text.h"

#include <string.h>

const char *const COLUMN_NAMES[COLUMN_COUNT] = {
    "name",        "state",    "center", "confidence", "seconds",
    "corrections", "warnings", "error",  "input",      "output",
};

static void add(Cell *cell, const char *separator, const char *text) {
    text_append(cell->text, sizeof cell->text, "%s%s", cell->text[0] ? separator : "",
                text ? text : "");
}

// A list has a centre for each row, of which the middle one stands for all.
static void add_number(Cell *cell, const cJSON *value) {
    value = cJSON_IsArray(value) ? cJSON_GetArrayItem(value, cJSON_GetArraySize(value) / 2) : value;
    if (cJSON_IsNumber(value)) {
        add(cell, "", short_text("%.2f", value->valuedouble).text);
    }
}

// The result says what the job found, and the request what it was told without a search.
static const cJSON *holder_of(const cJSON *scan, const char *name) {
    const cJSON *result = json_get(scan, "result");
    return !result || json_get(result, name) ? result : json_get(scan, "request");
}

static void add_corrections(Cell *cell, const cJSON *scan) {
    static const char *const CORRECTIONS[] = {
        "tilt_deg",   "laminography_deg", "half_acquisition", "jitter",  "shifts",     "flux",
        "skip_views", "stripes",          "zingers",          "paganin", "eigenflats",
    };
    for (size_t i = 0; i < COUNT_OF(CORRECTIONS); i++) {
        const char *name = CORRECTIONS[i];
        const cJSON *holder = holder_of(scan, name);
        const cJSON *value = json_get(holder, name);
        if (cJSON_IsString(value) && !json_is_text(holder, name, "none") &&
            !json_is_text(holder, name, "auto")) {
            add(cell, ", ", short_text("%s %s", name, value->valuestring).text);
        } else if (cJSON_IsNumber(value) && value->valuedouble != 0) {
            add(cell, ", ", short_text("%s %.3g", name, value->valuedouble).text);
        } else if (cJSON_IsArray(value) && value->child) {
            add(cell, ", ", short_text("%s (%d)", name, cJSON_GetArraySize(value)).text);
        } else if (cJSON_IsTrue(value) || cJSON_IsObject(value)) {
            add(cell, ", ", name);
        }
    }
    if (cJSON_GetArraySize(json_get(holder_of(scan, "beam_hardening"), "beam_hardening")) > 1) {
        add(cell, ", ", "beam_hardening");
    }
    if (json_number(holder_of(scan, "direction"), "direction") == -1) {
        add(cell, ", ", "direction -1");
    }
}

Cell table_cell(const cJSON *scan, Column column) {
    const cJSON *result = json_get(scan, "result");
    Cell cell = {""};
    switch (column) {
    case COLUMN_CENTER:
    case COLUMN_CONFIDENCE:
        add_number(&cell, json_get(result, COLUMN_NAMES[column]));
        break;
    case COLUMN_SECONDS:
        add_number(&cell, json_get(json_get(scan, "timing"), "total_s"));
        break;
    case COLUMN_CORRECTIONS:
        add_corrections(&cell, scan);
        break;
    case COLUMN_WARNINGS:
        JSON_EACH(warning, json_get(scan, "warnings")) {
            add(&cell, " ", cJSON_GetStringValue(warning));
        }
        break;
    case COLUMN_ERROR:
        add(&cell, "", json_text(json_get(scan, "error"), "message"));
        break;
    default:
        add(&cell, "", json_text(scan, COLUMN_NAMES[column]));
    }
    return cell;
}

// Counts characters and not bytes.
static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += ((unsigned char)*text & 0xc0) != 0x80;
    }
    return width;
}

// Prints the heading for NULL.
static void print_line(const cJSON *scan, const int *widths) {
    int gap = 0;
    for (Column column = 0; column <= COLUMN_CORRECTIONS; column++) {
        const Cell cell = table_cell(scan, column);
        const char *text = scan ? cell.text : COLUMN_NAMES[column];
        const int spare = widths[column] - width_of(text);
        const bool is_number = column_is_number(column);
        gap += is_number ? spare : 0;
        if (text[0]) {
            printf("%*s", gap, "");
            put_text(stdout, text);
            gap = 0;
        }
        gap += 2 + (is_number ? 0 : spare);
    }
    putchar('\n');
}

static void print_remark(const char *kind, const char *sentence) {
    if (sentence) {
        printf("    %s: ", kind);
        put_text(stdout, sentence);
        putchar('\n');
    }
}

void table_print(const cJSON *scans) {
    int widths[COLUMN_COUNT];
    for (Column column = 0; column <= COLUMN_CORRECTIONS; column++) {
        widths[column] = width_of(COLUMN_NAMES[column]);
        JSON_EACH(scan, scans) {
            widths[column] = (int)max64(widths[column], width_of(table_cell(scan, column).text));
        }
    }
    print_line(NULL, widths);
    JSON_EACH(scan, scans) {
        print_line(scan, widths);
        JSON_EACH(warning, json_get(scan, "warnings")) {
            print_remark("warning", cJSON_GetStringValue(warning));
        }
        print_remark("error", json_text(json_get(scan, "error"), "message"));
    }
}
