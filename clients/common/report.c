#include "clients/common/report.h"

#include "clients/common/job.h"
#include "lib/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LIST_SHOWN 12

static bool has_printed_json;

void report_error(const Options *options, const Error *error) {
    fputs("tomo: ", stderr);
    if (error->field[0]) {
        put_text(stderr, error->field);
        fputs(": ", stderr);
    }
    put_text(stderr, error->message);
    if (error->code == ERROR_UNAUTHORIZED) {
        fputs(" Here, give --token-file or set TOMOD_TOKEN.", stderr);
    } else if (error->code == ERROR_WOULD_OVERWRITE && strstr(error->message, "\"overwrite\"")) {
        fputs(" Here, that is --overwrite.", stderr);
    }
    fputc('\n', stderr);
    if (options->json && !has_printed_json) {
        cJSON *reply = cJSON_CreateObject();
        json_set(reply, "error", json_error(error));
        report_json(reply);
        cJSON_Delete(reply);
    }
}

// The help lists them.
int exit_status_of(ErrorCode code) {
    switch (error_status(code)) {
    case 400:
        return 2;
    case 404:
        return code == ERROR_NO_SUCH_OP ? 2 : 3;
    case 422:
        return 4;
    case 409:
        return 5;
    case 401:
    case 403:
        return 6;
    case 413:
    case 429:
    case 507:
        return 7;
    case 503:
        return 8;
    default:
        return code == ERROR_CANCELLED ? 130 : 1;
    }
}

void report_json(const cJSON *value) {
    char *text = json_print(value);
    put_printable(stdout, text ? text : "null", true);
    putchar('\n');
    free(text);
    has_printed_json = true;
}

void report_value(const cJSON *value) {
    const int count = cJSON_GetArraySize(value);
    if (cJSON_IsString(value) || json_get(value, "file")) {
        put_text(stdout, cJSON_IsString(value) ? value->valuestring : json_text(value, "file"));
    } else if (cJSON_IsNumber(value)) {
        const double number = value->valuedouble;
        printf(number == floor(number) && fabs(number) < 1e15 ? "%.0f" : "%.7g", number);
    } else if (cJSON_IsArray(value) && count > LONGEST_LIST_SHOWN) {
        printf("%d values from ", count);
        report_value(value->child);
        fputs(" to ", stdout);
        report_value(cJSON_GetArrayItem(value, count - 1));
    } else if (cJSON_IsArray(value) || cJSON_IsObject(value)) {
        fputs(cJSON_IsArray(value) ? "[" : "", stdout);
        JSON_EACH(item, value) {
            if (item->string) {
                put_text(stdout, item->string);
                putchar(' ');
            }
            report_value(item);
            fputs(item->next ? ", " : "", stdout);
        }
        fputs(cJSON_IsArray(value) ? "]" : "", stdout);
    } else {
        fputs(cJSON_IsTrue(value) ? "true" : cJSON_IsFalse(value) ? "false" : "none", stdout);
    }
}

void report_members(const cJSON *object) {
    JSON_EACH(member, object) {
        const bool is_table = cJSON_IsArray(member) && cJSON_IsObject(member->child);
        printf(is_table ? "%s:" : "%s: ", member->string);
        JSON_EACH(row, is_table ? member : NULL) {
            fputs("\n  ", stdout);
            report_value(row);
        }
        if (!is_table) {
            report_value(member);
        }
        putchar('\n');
    }
}

bool report_job(const Options *options, const cJSON *job, Error *error) {
    JSON_EACH(warning, json_get(job, "warnings")) {
        report_warning("%s", cJSON_GetStringValue(warning));
    }
    if (job && options->json) {
        report_json(job);
    } else if (!options->quiet) {
        report_members(json_get(job, "result"));
    }
    return job_succeeded(job, error);
}
